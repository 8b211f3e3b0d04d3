import numpy as np
import pytest
from odd_meshes import ANSWERED
from transfer.tubes import bent, bone_weights, posed, true_match, tube

from shapecore import Correspondence, Mesh, Rig, ShapeCoreError, fit_rig
from shapecore.rigging.batch import rig_each

JOINTS = np.array([[0, 0, 0.05], [0, 0, 0.65], [0, 0, 1.35], [0, 0, 1.95]])
PARTS = {
    "names": ["low", "middle", "high"],
    "parents": [-1, 0, 1],
    "heads": JOINTS[:-1],
    "tails": JOINTS[1:],
    "weights": bone_weights(tube().vertices),
}


def test_the_joints_follow_a_bend():
    straight = tube(23, 31, 0.3)
    found = true_match(tube(), posed(straight, bent(straight.vertices)), straight.vertices)
    fitted = fit_rig(found, Rig(**PARTS))
    np.testing.assert_allclose(fitted.heads, bent(JOINTS[:-1]), atol=0.02)
    np.testing.assert_allclose(fitted.weights.toarray(), bone_weights(straight.vertices), atol=0.1)


@pytest.mark.parametrize(
    "change, words",
    [
        ({"parents": [-1, 2, 1]}, "own ancestor"),
        ({"parents": [-1, 0, 3]}, "from 0 to 2"),
        ({"heads": JOINTS}, r"heads.*\(3, 3\)"),
        ({"tails": JOINTS[1:] * np.nan}, "finite"),
        ({"weights": np.ones((336, 2))}, "weights for 2"),
        ({"weights": -PARTS["weights"]}, "negative"),
        ({"weights": "heavy"}, "table"),
        ({"weights": PARTS["weights"][1:]}, "335 vertices"),
        ({"weights": 0 * PARTS["weights"]}, "No bone"),
    ],
)
def test_a_rig_that_makes_no_sense_is_refused(change, words):
    with pytest.raises(ShapeCoreError, match=words):
        fit_rig(true_match(tube(), tube()), Rig(**PARTS | change))


@pytest.mark.parametrize("name", ANSWERED)
def test_an_odd_mesh_gets_finite_bones_and_whole_weights(name):
    source, odd = tube(), Mesh(*ANSWERED[name])
    vertices = np.random.default_rng(0).integers(len(source.vertices), size=len(odd.vertices))
    found = Correspondence.from_vertices(source, odd, vertices)
    (retarget,) = rig_each([found], Rig(**PARTS), (0, 0, 1), limit=2)
    assert np.isfinite(retarget(np.tile(np.eye(4), (2, 3, 1, 1)))).all()
    np.testing.assert_allclose(retarget.fitted.weights.sum(axis=1), 1)
