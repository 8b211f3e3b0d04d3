import numpy as np
import pytest
from matching.cases import errors, sample
from transfer.wardrobe import (
    HEAD,
    PERSON,
    SHIRT,
    SKIRT,
    X,
    Z,
    buckle_on,
    flipped,
    lashes,
    loose_parts,
    part,
    shifted,
    stout,
    swollen,
    thickened,
)

from benchmarks.clothes import flared_skirt, lifted
from shapecore import Mesh, ShapeCoreError, match, prepare
from shapecore.matching.worn import is_worn, worn_among

BODY, PARTS = prepare(PERSON), loose_parts(HEAD.mesh)
FACE, OTHER = prepare(part(HEAD.mesh, PARTS == 0)), sample("other_head").mesh
WORN = {
    "shirt": lambda: (BODY, SHIRT),
    "thick shirt": lambda: (BODY, thickened(SHIRT)),
    "inside-out shirt": lambda: (BODY, flipped(SHIRT)),
    "two-sided skirt": lambda: (BODY, Mesh.join([SKIRT, flipped(SKIRT)])),
    "gown": lambda: (BODY, flared_skirt(0.85, 2)),
    "tutu": lambda: (BODY, flared_skirt(0.08, 1.5)),
    "thick suit": lambda: (BODY, thickened(lifted(PERSON, Z < 1.3, 0.006))),
    "padded jacket": lambda: (BODY, lifted(PERSON, (Z > 0.85) & (Z < 1.3) & (abs(X) < 0.55), 0.07)),
    "glove": lambda: (BODY, lifted(PERSON, X > 0.58, 0.004)),
    "buckle": lambda: (BODY, buckle_on(SKIRT, (0, -0.3, 0.88))),
    "lashes": lambda: (HEAD.mesh, lashes()[0]),
    "eyeball": lambda: (FACE, part(HEAD.mesh, PARTS == 1)),
    "teeth": lambda: (FACE, part(HEAD.mesh, PARTS >= 3)),
}
OVERLAPPING = {
    "another pose": lambda: (BODY, sample("person_wave").mesh),
    "half of another pose": lambda: (BODY, cut(sample("person_walk").mesh, 2, 0.8)),
    "another build": lambda: (BODY, stout()),
    "the top of another build": lambda: (BODY, cut(stout(), 2, 0.8)),
    "a cat at its feet": lambda: (BODY, sample("cat_rest").mesh),
    "a doll in its chest": lambda: (BODY, Mesh(PERSON.vertices / 12 + [0, -0.1, 1], PERSON.faces)),
    "another head": lambda: (HEAD.mesh, OTHER),
    "another head, aside": lambda: (HEAD.mesh, shifted(OTHER, (0.03, 0, 0.02))),
    "a face in front": lambda: (HEAD.mesh, shifted(cut(OTHER, 1, -0.04, -1), (0, -0.02, 0))),
    "a shirt on the floor": lambda: (BODY, shifted(SHIRT, (0, -0.5, -0.85))),
}


def cut(mesh, axis, least, way=1):
    return part(mesh, way * (mesh.vertices[:, axis] - least) > 0)


@pytest.mark.parametrize("name", WORN)
def test_what_is_worn_is_matched_where_it_stands(name):
    body, garment = WORN[name]()
    found = match(body, garment)
    assert found.trusted
    apart = np.linalg.norm(found.transfer(found.source.vertices) - garment.vertices, axis=1)
    np.testing.assert_allclose(found.gaps * prepare(body).welded.scale, apart, atol=1e-6)


@pytest.mark.parametrize("name", OVERLAPPING)
def test_what_merely_overlaps_is_not_worn(name):
    assert not is_worn(*map(prepare, OVERLAPPING[name]()))


def test_a_second_character_at_the_same_place_is_searched_for():
    source, target = sample("person_rest"), sample("person_walk")
    found = match(source.mesh, target.mesh)
    assert found.gaps is None
    assert errors(source, target, found).mean() < 3


def test_the_placement_can_be_said_outright():
    walker = sample("person_walk").mesh
    found = match(BODY, walker, placement="as_placed")
    apart = np.linalg.norm(found.transfer(PERSON.vertices) - walker.vertices, axis=1)
    assert found.trusted
    np.testing.assert_allclose(found.gaps * BODY.welded.scale, apart, atol=1e-6)
    assert match(BODY, SHIRT, placement="any_pose").gaps is None
    with pytest.raises(ShapeCoreError, match="as_placed"):
        match(BODY, SHIRT, placement="worn")


def test_as_placed_doubts_what_is_far_away():
    found = match(BODY, shifted(SHIRT, (3, 0, 0)), placement="as_placed")
    assert not found.trusted
    assert "nowhere near" in found.reason


def test_what_is_worn_over_clothes_is_found_too():
    others = [swollen(SHIRT, 0.04), stout(), SHIRT, shifted(SKIRT, (2, 0, 0))]
    assert worn_among(BODY, [*map(prepare, others)]) == [0, 2]
