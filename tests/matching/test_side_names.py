import pytest

from shapecore.matching.side_names import twin_name, twin_pairs


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("hand.L", "hand.R"),
        ("hand_l", "hand_r"),
        ("ear.L.001", "ear.R.001"),
        ("L_hand", "R_hand"),
        ("mixamorig:LeftHand", "mixamorig:RightHand"),
        ("left ear", "right ear"),
        ("EAR_LEFT", "EAR_RIGHT"),
    ],
)
def test_twins_name_each_other(left, right):
    assert (twin_name(left), twin_name(right)) == (right, left)


@pytest.mark.parametrize("name", ["nose", "tail", "EAR", "cleft", "Brightest", "Leftover", "L", ""])
def test_other_names_have_no_side(name):
    assert twin_name(name) is None


def test_each_pair_is_listed_once():
    assert twin_pairs(["a.R", "nose", "b.L", "a.L", ""]) == [(0, 3)]
