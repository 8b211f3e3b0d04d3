"""The point descriptors that go into bags of words, and the vocabulary that ships for them."""

from functools import cache
from pathlib import Path

import numpy as np

from shapecore.files.archive import Format
from shapecore.learning.bag_of_words import Vocabulary
from shapecore.spectral import descriptors
from shapecore.spectral.eigensolver import Spectrum

WORDS = 64
# About the last eigenvalue of a survey.
HIGHEST_EIGENVALUE = 400.0

# The logarithm and the root keep the tips of limbs, where values soar, from taking every word.
POINT_DESCRIPTORS = {
    "hks": lambda s: np.log(descriptors.heat_kernel_signature(s, 50, HIGHEST_EIGENVALUE)),
    "sihks": lambda s: descriptors.scale_invariant_heat_kernel_signature(s, 50, HIGHEST_EIGENVALUE),
    "wks": lambda s: np.sqrt(descriptors.wave_kernel_signature(s, 100, HIGHEST_EIGENVALUE)),
}

FORMAT = Format("vocabulary", 1)
PATH = Path(__file__).with_name("vocabulary.zip")  # written by scripts/make_vocabulary.py


def bag_of_words(descriptor: str, spectrum: Spectrum) -> np.ndarray:
    """(WORDS,) for one of POINT_DESCRIPTORS, with each point weighted by its area."""
    return _vocabulary(descriptor).bag(POINT_DESCRIPTORS[descriptor](spectrum), spectrum.mass)


@cache
def _vocabulary(descriptor: str) -> Vocabulary:
    with FORMAT.open(PATH) as stored:
        words = stored.array(descriptor, float, (WORDS, None)).astype(float)
        return Vocabulary(words, stored.field("widths", dict, float)[descriptor])
