import numpy as np

from shapecore.transfer.packing import PackedOffsets


def test_offsets_of_several_objects_come_back_whole_and_in_parts():
    rng = np.random.default_rng(0)
    offsets = rng.normal(size=(30, 3)) * (rng.random((30, 3)) < 0.3)
    offsets[10:20], turn = 0, rng.normal(size=(3, 3))
    packed = PackedOffsets(30)
    packed.add("smile", offsets[:10])
    packed.add("smile", offsets[20:] / 2, 20, 2 * np.eye(3))
    packed.add("still", np.zeros((30, 3)))
    np.testing.assert_array_equal(packed["smile"], offsets)
    part = packed.part(slice(5, 25), turn)
    np.testing.assert_allclose(part["smile"], offsets[5:25] @ turn)
    assert list(part) == ["smile", "still"]
    np.testing.assert_array_equal(part["still"], np.zeros((20, 3)))
