"""The quick rough match."""

from shapecore import prepare
from shapecore.matching.sketch import sketch_match
from shapecore.samples import load_sample_with_truth, match_errors


def test_a_sketch_is_near_the_truth_and_never_trusted():
    source, target = map(load_sample_with_truth, ("cat_rest", "cat_walk"))
    # Two clicks' worth: a landmark on one side comes with its twin.
    names = "nose", "toe.L", "toe.R"
    pairs = {name: (source.landmarks[name], target.landmarks[name]) for name in names}
    found = sketch_match(prepare(source.mesh), prepare(target.mesh), pairs)
    assert match_errors(source, target, found.transfer(source.rest_positions)).mean() < 2
    assert not found.trusted
