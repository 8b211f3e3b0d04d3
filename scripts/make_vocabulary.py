"""Learns the bag-of-words vocabulary that ships with the library, from shapes made up here.

A new vocabulary changes every description: it needs new views, beside those that users have stored.
"""

import numpy as np
from scipy.spatial import ConvexHull

from shapecore import Mesh
from shapecore.learning.bag_of_words import learn_vocabulary
from shapecore.retrieval import vocabulary
from shapecore.retrieval.survey import survey
from shapecore.surface import geometry
from shapecore.surface.welding import weld

SHAPES = 200
POINTS_PER_SHAPE = 40


def random_creature(rng: np.random.Generator) -> Mesh:
    """A round body with a tree of up to 12 tapering limbs, from wiry to stout."""

    def ball(centre: np.ndarray, radius: float) -> np.ndarray:
        return centre + radius * geometry.unit(rng.normal(size=(40, 3)))

    joints, radii = [np.zeros(3)], [rng.uniform(0.05, 0.6)]
    clouds = [ball(joints[0], radii[0])]
    girth = np.exp(rng.uniform(np.log(0.04), np.log(0.5)))
    for _ in range(rng.integers(1, 13)):
        parent = rng.integers(len(joints)) if rng.random() < 0.6 else 0
        joints.append(joints[parent] + geometry.unit(rng.normal(size=3)) * rng.uniform(0.4, 1.6))
        radii.append(girth * rng.uniform(0.5, 1.5))
        root = ball(joints[parent], min(radii[parent], 1.5 * girth))
        clouds.append(np.r_[root, ball(joints[-1], radii[-1])])
    return Mesh.join([Mesh(cloud, ConvexHull(cloud).simplices) for cloud in clouds])


def main() -> None:
    rng = np.random.default_rng(0)
    spectra = [survey(weld(random_creature(rng))).spectrum for _ in range(SHAPES)]
    chosen = [rng.choice(len(s.mass), POINTS_PER_SHAPE, p=s.mass) for s in spectra]
    learned = {}
    for name, describe in vocabulary.POINT_DESCRIPTORS.items():
        rows = [describe(s)[points] for s, points in zip(spectra, chosen, strict=True)]
        learned[name] = learn_vocabulary(np.concatenate(rows), vocabulary.WORDS)
    vocabulary.FORMAT.save(
        vocabulary.PATH,
        {"widths": {name: found.width for name, found in learned.items()}},
        {name: found.words.astype(np.float32) for name, found in learned.items()},
    )


if __name__ == "__main__":
    main()
