"""Storing a model, and painting descriptors."""

import pickle
from contextlib import suppress

import numpy as np
import pytest

from shapecore import DescriptorModel, ShapeCoreError
from shapecore.files.archive import Format
from shapecore.landmarks import descriptor_colors
from shapecore.landmarks.model import FORMAT
from shapecore.linear import nearest_rows


@pytest.fixture
def frozen(project_root):
    return project_root / "tests" / "stored" / "descriptor-model-1.npz"


def rewritten(path, file_format=FORMAT, arrays=None, **header):
    with FORMAT.open(path) as archive:
        return file_format.to_bytes(archive.header | header, archive.arrays | (arrays or {}))


def test_a_saved_or_pickled_model_describes_as_before(cat_model, cats, tmp_path):
    cat_model.save(tmp_path / "cat.npz")
    for copy in (DescriptorModel.load(tmp_path / "cat.npz"), pickle.loads(pickle.dumps(cat_model))):
        np.testing.assert_array_equal(
            copy.describe(cats[1].ready), cat_model.describe(cats[1].ready)
        )
        assert copy.report == cat_model.report


def test_a_version_1_model_still_recognises_its_creature(frozen, cats, creature):
    model, unseen = DescriptorModel.load(frozen), creature("cat_wave")
    described = model.describe(unseen.ready)
    assert unseen.error(cats[0], nearest_rows(described, model.describe(cats[0].ready))) < 4
    noses = (
        described[unseen.landmarks["nose"]],
        model.describe(cats[0].ready)[cats[0].landmarks["nose"]],
    )
    assert np.linalg.norm(np.subtract(*noses)) < 0.3 * np.linalg.norm(described.std(axis=0))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"file_format": Format("descriptor model", 2)}, "version 2 of the descriptor model"),
        ({"file_format": Format("index", 1)}, "holds a ShapeCore index"),
        ({"raw_set": "other"}, "raw descriptors. Update ShapeCore"),
        ({"error_after": None}, "damaged"),
        ({"misplaced": [3]}, "damaged"),
        ({"arrays": {"projection": np.ones((3, 25))}}, "damaged"),
        ({"arrays": {"descriptors": np.ones((0, 25))}}, "damaged"),
        ({"arrays": {"eigenvalues": -np.ones(80)}}, "damaged"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(frozen, change, message):
    with pytest.raises(ShapeCoreError, match=message):
        DescriptorModel.load(rewritten(frozen, **change))


def test_random_damage_is_refused_or_harmless(frozen):
    rng, whole = np.random.default_rng(0), frozen.read_bytes()
    for place in rng.integers(-600, 600, 100):
        damaged = bytearray(whole)
        damaged[place] ^= 0xFF
        with suppress(ShapeCoreError):
            assert DescriptorModel.load(bytes(damaged)).to_bytes() == whole


def test_paint_is_alike_on_twins_unless_it_is_handed(cats, cat_model):
    left, right = (
        [at for name, at in cats[0].landmarks.items() if name.endswith(side)] for side in "LR"
    )

    def unlikeness(kind, number):
        [colors] = descriptor_colors([cats[0].ready], kind, number, cat_model)
        assert colors.std(axis=0).min() > 0.05
        return np.abs(colors[left] - colors[right]).mean()

    for kind in ("heat", "scale_invariant_heat", "wave", "relief"):
        assert unlikeness(kind, 10) < 0.05
    assert max(unlikeness("learned", number) for number in range(1, 11)) > 0.2
    assert unlikeness("handedness", 100) > 0.1


@pytest.mark.parametrize(
    ("kind", "number", "message"),
    [("heat", 29, "1 to 28"), ("wave", 0, "1 to 100"), ("learned", 1, "Train"), ("x", 1, "Use")],
)
def test_a_descriptor_that_does_not_exist_is_refused(cats, kind, number, message):
    with pytest.raises(ShapeCoreError, match=message):
        descriptor_colors([cats[0].ready], kind, number)


def test_painting_takes_a_list_of_meshes(cats):
    for meshes in (cats[0].ready, []):
        with pytest.raises(ShapeCoreError, match="list of one or more"):
            descriptor_colors(meshes, "heat")
