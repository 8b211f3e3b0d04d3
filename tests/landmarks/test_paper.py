import numpy as np
import pytest

from shapecore import DescriptorModel, ShapeCoreError
from shapecore.landmarks import paper_match, train_paper_descriptors


@pytest.fixture(scope="module")
def paper_model(cats):
    return train_paper_descriptors([cat.ready for cat in cats], [cat.landmarks for cat in cats])


def test_130_descriptors_become_about_25_that_survive_storing(paper_model, cats):
    assert paper_model.projection.shape[0] == 130
    assert 18 <= paper_model.dimensions <= 25
    loaded = DescriptorModel.load(paper_model.to_bytes())
    np.testing.assert_array_equal(
        loaded.describe(cats[0].ready), paper_model.describe(cats[0].ready)
    )


def test_twins_are_not_told_apart(paper_model, cats):
    described = paper_model.describe(cats[0].ready)
    hand, twin, toe = (described[cats[0].landmarks[name]] for name in ("hand.L", "hand.R", "toe.L"))
    assert np.linalg.norm(hand - twin) < 0.2 * np.linalg.norm(hand - toe)


def test_dca_improves_the_map_of_an_unseen_pose_up_to_its_side(paper_model, cats, creature):
    source, target = cats[0], creature("cat_wave")

    def error(model):
        found = paper_match(source.ready, target.ready, model)
        return np.linalg.norm(
            folded(found.transfer(source.rest)) - folded(target.rest), axis=1
        ).mean()

    def folded(places):
        return np.c_[np.abs(places[:, 0]), places[:, 1:]]

    assert error(paper_model) < error(None)
    assert error(paper_model) < 0.08 * np.ptp(source.rest, axis=0).max()


def test_twins_alone_are_nothing_to_train_on(cats):
    ears = [{name: cat.landmarks[name] for name in ("ear.L", "ear.R")} for cat in cats]
    with pytest.raises(ShapeCoreError, match="two places that are not mirror twins"):
        train_paper_descriptors([cat.ready for cat in cats], ears)
