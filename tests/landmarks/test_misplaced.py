import pytest

from shapecore.landmarks import twin_name
from shapecore.landmarks.misplaced import without_misplaced
from shapecore.landmarks.poses import marked_poses
from shapecore.samples import KINDS, POSES


def misplaced(poses, **changed):
    """What is named once the second pose has these landmarks changed."""
    landmarks = [pose.landmarks for pose in poses]
    landmarks[1] = landmarks[1] | changed
    return set(without_misplaced(marked_poses([pose.ready for pose in poses], landmarks)).misplaced)


@pytest.mark.parametrize("kind", KINDS[:2])
def test_true_landmarks_pass(creature, kind):
    assert misplaced([creature(f"{kind}_{pose}") for pose in POSES]) == set()


def test_a_landmark_one_joint_too_far_up_is_named(creature):
    people = [creature(f"person_{pose}") for pose in POSES]
    assert misplaced(people, **{"ankle.L": people[1].landmarks["knee.L"]}) == {
        ("mesh 1", "ankle.L")
    }


def test_one_swapped_pair_is_named(cats):
    marks = cats[1].landmarks
    found = misplaced(cats, **{"toe.L": marks["toe.R"], "toe.R": marks["toe.L"]})
    assert found == {("mesh 1", "toe.L"), ("mesh 1", "toe.R")}


def test_a_pose_marked_with_all_its_sides_swapped_is_named(cats):
    swapped = {twin_name(name): at for name, at in cats[1].landmarks.items() if twin_name(name)}
    assert misplaced(cats, **swapped) == {("mesh 1", name) for name in swapped}


def test_of_two_poses_either_may_be_wrong(cats):
    found = misplaced(cats[:2], nose=cats[1].landmarks["tail"])
    assert found == {("mesh 0", "nose"), ("mesh 1", "nose")}
