from dataclasses import replace

import numpy as np
import pytest
from transfer.wardrobe import (
    HEAD,
    PERSON,
    RIG,
    SHIRT,
    SKIRT,
    X,
    Z,
    buckle_on,
    flipped,
    heights,
    lashes,
    loose_parts,
    part,
    shifted,
    stout,
    strip_of,
    thickened,
)

from benchmarks import clothes
from shapecore import (
    Correspondence,
    GarmentOffsets,
    Mesh,
    TransferError,
    match,
    prepare,
    transfer_weights,
)
from shapecore.errors import FileError
from shapecore.maps import stored
from shapecore.rigging.poses import posed_vertices

BODY = prepare(PERSON)


def weighted(garment, body=BODY):
    return transfer_weights(match(body, garment), RIG.weights).toarray()


def share_on(weights, *starts):
    return weights[:, [name.startswith(starts) for name in RIG.names]].sum(axis=1)


@pytest.mark.parametrize("name, gain", [("tights", 1), ("pleated skirt", 2)])
def test_it_stretches_and_pokes_less_than_closest_points(name, gain):
    garment = clothes.wardrobe(PERSON)[name]
    poses = np.concatenate([one[:1] for one in clothes.sample_motions(RIG).values()])
    ours, theirs = (
        clothes.score(PERSON, RIG, garment, weights, poses)
        for weights in (weighted(garment), clothes.closest_weights(PERSON, RIG, garment))
    )
    assert gain * ours.stretch <= theirs.stretch
    assert gain * ours.poking <= theirs.poking + 0.02


def test_thick_tight_cloth_gets_the_weights_of_the_skin_beneath():
    glove = clothes.lifted(PERSON, X > 0.58, 0.002)
    weights = weighted(thickened(glove, 0.001))[: len(glove.vertices)]
    assert np.abs(weights - clothes.closest_weights(PERSON, RIG, glove)).sum(axis=1).mean() < 0.06


def test_a_skirt_follows_the_hips_and_each_thigh():
    skirt = clothes.flared_skirt()
    weights, (x, _, z) = weighted(skirt), skirt.vertices.T
    np.testing.assert_allclose(share_on(weights, "belly", "chest", "hip", "knee", "ankle"), 1, 0.03)
    assert share_on(weights, "knee.L", "ankle.L")[(z < 0.46) & (x > 0.2)].min() > 0.6


@pytest.mark.parametrize("thickness", [1e-5, 0.006])
def test_both_sides_of_a_cloth_move_together(thickness):
    inner, outer = np.split(weighted(thickened(SKIRT, thickness)), 2)
    assert np.abs(inner - outer).max() < 0.02


@pytest.mark.parametrize("make", [lambda sock: sock, flipped, thickened])
def test_a_sock_never_takes_the_other_leg(make):
    # The legs nearly touch, so that the sock is inside the other one.
    legs = part(PERSON, Z < 0.5)
    is_left = legs.vertices[:, 0] > 0
    calves = np.abs(legs.vertices[:, 2] - 0.3) < 0.15
    legs = shifted(
        legs, np.outer(is_left, [0.002 - 2 * legs.vertices[is_left & calves, 0].min(), 0, 0])
    )
    sock = make(clothes.lifted(legs, is_left & (legs.vertices[:, 2] < 0.42), 0.015))
    sides = np.c_[is_left, ~is_left]
    assert (clothes.closest_points(legs, sock.vertices).read(legs.triangles, ~is_left)).sum() > 10
    assert transfer_weights(match(legs, sock), sides)[:, 1].max() == 0


def test_a_hand_beside_a_skirt_does_not_take_it():
    pose = clothes.turned_pose(RIG, {"elbow": (0, 50, 0)})
    body, skirt = (
        Mesh(posed_vertices(RIG, PERSON.vertices, pose), PERSON.faces),
        clothes.flared_skirt(),
    )
    arm = ("elbow", "wrist", "hand", "thumb", "index", "middle", "ring", "pinky")
    assert share_on(clothes.closest_weights(body, RIG, skirt), *arm).mean() > 0.1
    assert share_on(weighted(skirt, body), *arm).max() < 0.05


def test_a_buckle_stays_rigid_and_on_its_cloth():
    buckle, count = buckle_on(SKIRT, (0.02, -0.3, 0.6)), len(SKIRT.vertices)
    weights = weighted(Mesh.join([SKIRT, buckle]))
    np.testing.assert_allclose(weights[count:] - weights[-1], 0, atol=1e-9)
    beneath = np.linalg.norm(SKIRT.vertices - buckle.vertices.mean(axis=0), axis=1).argmin()
    np.testing.assert_allclose(weights[beneath], weights[-1], atol=0.03)


def test_lashes_stay_on_their_lid_through_a_blink():
    (strip, roots), blink = lashes(), HEAD.expressions["blink.L"]
    carry = GarmentOffsets(match(HEAD.mesh, strip))
    rows = carry(blink).reshape(5, -1, 3)
    longest = np.linalg.norm(blink, axis=1).max()
    assert np.linalg.norm(rows[0] - blink[roots], axis=1).max() < 0.15 * longest
    assert rows[-1, :, 2].mean() < 0.6 * blink[roots, 2].mean() < 0
    assert not carry(HEAD.expressions["blink.R"]).any()


def test_lower_lashes_do_not_blink_with_the_upper():
    (upper, roots), blink = lashes(), HEAD.expressions["blink.L"]
    closed = (HEAD.mesh.vertices + blink)[roots[1:-1]]
    along = np.linspace(0, 1, 3)[:, None, None]
    lower = strip_of(closed + [0, -0.0005, -0.001] + along * [0, -0.005, -0.002])
    offsets = GarmentOffsets(match(HEAD.mesh, Mesh.join([upper, lower])))(blink)
    longest = np.linalg.norm(blink, axis=1).max()
    assert np.linalg.norm(offsets[: len(roots)] - blink[roots], axis=1).max() < 0.2 * longest
    assert np.abs(offsets[len(upper.vertices) :]).max() < 0.35 * longest


def test_an_eyeball_stays_still_in_a_blink_and_teeth_keep_their_shape():
    parts = loose_parts(HEAD.mesh)
    face, inner = part(HEAD.mesh, parts == 0), parts[parts > 0]
    carry = GarmentOffsets(match(face, part(HEAD.mesh, parts > 0)))
    blink, jaw = (HEAD.expressions[name][parts == 0] for name in ("blink.L", "jaw_open"))
    assert np.abs(carry(blink)).max() < 0.05 * np.abs(blink).max()
    upper, lower = (carry(jaw)[inner == row] for row in (3, 4))
    assert np.ptp(lower, axis=0).max() < 1e-9
    true = HEAD.expressions["jaw_open"][parts == 4, 2].mean()
    assert lower[0, 2] == pytest.approx(true, rel=0.3)
    assert np.abs(upper).max() < 0.1 * abs(true)


@pytest.mark.parametrize("garment", [SHIRT, SKIRT], ids=["shirt", "skirt"])
def test_clothes_follow_a_shape_key_without_sinking_in(garment):
    bump = np.exp(-(((PERSON.vertices - [0.08, -0.15, 0.8]) / 0.12) ** 2).sum(axis=1))[:, None]
    carry = GarmentOffsets(match(BODY, garment))
    for key in (stout().vertices - PERSON.vertices, bump * [0, -0.12, 0]):
        assert heights(shifted(PERSON, key), garment.vertices + carry(key)).min() > 0.002
    np.testing.assert_allclose(carry(0 * key + [1, 2, 3]) - [1, 2, 3], 0, atol=1e-6)


def test_only_what_is_worn_takes_garment_offsets():
    with pytest.raises(TransferError, match="not worn"):
        GarmentOffsets(match(BODY, BODY))
    with pytest.raises(TransferError, match="three finite"):
        GarmentOffsets(match(BODY, SHIRT))(X)


def test_a_stored_match_is_still_worn_in_another_pose():
    found = match(BODY, SKIRT)
    again = Correspondence.load(found.to_bytes(), shifted(PERSON, (5, 0, 0)), SKIRT)
    np.testing.assert_allclose(
        transfer_weights(again, RIG.weights).toarray(), weighted(SKIRT), atol=2e-3
    )
    with pytest.raises(FileError, match="damaged"):
        damaged = stored.contents(replace(found, gaps=found.gaps[1:]))
        Correspondence.load(stored.FORMAT.to_bytes(*damaged), PERSON, SKIRT)
