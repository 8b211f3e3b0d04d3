import numpy as np
import pytest

from shapecore import Index, build_index
from shapecore.retrieval.views import WIDTHS
from shapecore.samples import load_sample, sample_names


@pytest.fixture(scope="session")
def zoo():
    """An index of all the samples."""
    return build_index({name: load_sample(name) for name in sample_names()})


@pytest.fixture(scope="session")
def kinds(zoo):
    return {name: name.split("_")[0] for name in zoo.names}


@pytest.fixture
def made_up():
    """A function that gives an index of these descriptions, padded with zeros and named by row.

    They lack the views in space, under which rows of zeros would all be alike.
    """

    def index(rows):
        descriptions = np.zeros((len(rows), max(WIDTHS[0], rows.shape[1])), np.float32)
        descriptions[:, : rows.shape[1]] = rows
        names = [str(row) for row in range(len(rows))]
        return Index(names, descriptions, names)

    return index
