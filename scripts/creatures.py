"""The sample creatures: their skeletons, their flesh and their poses.

They stand along Z and face -Y. Only the left side (+X) is written, and is mirrored.
"""

from dataclasses import dataclass, field

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Creature:
    # name: (parent, place, radius). A joint ends a bone and a tapering limb, both named after it.
    joints: dict[str, tuple[str | None, Vector, float]]
    # (centre, radii) of ellipsoids that round the limbs out.
    bulges: list[tuple[Vector, Vector]]
    # pose: {bone: degrees about X, Y and Z}. A name without .L or .R turns both sides.
    poses: dict[str, dict[str, Vector]]
    # name: (the bone that it hangs on, the places of its joints, radius). Sculpted more finely.
    digits: dict[str, tuple[str, list[Vector], float]] = field(default_factory=dict)
    # pose: {digit: degrees that each of its joints curls}. A name of .L or .R is that whole hand.
    curls: dict[str, dict[str, float]] = field(default_factory=dict)
    # Landmarks that lie at the tip of a digit, not at the joint of their name.
    tips: dict[str, str] = field(default_factory=dict)


def on_hand(along: float, forward: float, up: float = 0) -> Vector:
    """A place near the person's left wrist, in the directions of the hand."""
    axes = (0.9, -0.129, -0.418), (-0.142, -0.99, 0), (0.414, -0.059, 0.908)
    x, y, z = (along * a + forward * b + up * c for a, b, c in zip(*axes, strict=True))
    return 0.63 + x, -0.02 + y, 0.99 + z


def finger(knuckle: float, forward: float, length: float, spread: float) -> list[Vector]:
    return [
        on_hand(knuckle + share * length, forward + share * length * spread, -0.012 * share**2)
        for share in (0, 0.42, 0.73, 1)
    ]


PERSON = Creature(
    joints={
        "pelvis": (None, (0, 0.01, 0.78), 0.15),
        "belly": ("pelvis", (0, -0.005, 0.94), 0.155),
        "chest": ("belly", (0, 0, 1.13), 0.15),
        "neck": ("chest", (0, 0.01, 1.33), 0.062),
        "head": ("neck", (0, 0, 1.5), 0.1),
        "nose": ("head", (0, -0.185, 1.485), 0.034),
        "shoulder": ("chest", (0.2, 0.01, 1.19), 0.075),
        "elbow": ("shoulder", (0.43, 0.04, 1.09), 0.056),
        "wrist": ("elbow", (0.63, -0.02, 0.99), 0.041),
        "hand": ("wrist", on_hand(0.075, 0), 0.022),
        "thumb": ("wrist", on_hand(0.035, 0.05, -0.008), 0.021),
        "hip": ("pelvis", (0.095, 0.01, 0.72), 0.098),
        "knee": ("hip", (0.16, -0.03, 0.42), 0.072),
        "ankle": ("knee", (0.19, 0.03, 0.1), 0.05),
        "toe": ("ankle", (0.22, -0.16, 0.055), 0.055),
    },
    bulges=[
        ((0, -0.005, 1.52), (0.16, 0.162, 0.175)),  # skull
        ((0, -0.07, 1.42), (0.09, 0.08, 0.06)),  # chin
        ((0.165, 0.01, 1.5), (0.038, 0.028, 0.048)),  # ear
        ((0.062, -0.142, 1.555), (0.028, 0.03, 0.036)),  # eye
        ((0, 0, 1.15), (0.22, 0.14, 0.14)),  # ribs
        ((0, -0.01, 0.95), (0.178, 0.165, 0.26)),  # tummy
        ((0.07, 0.07, 0.75), (0.1, 0.105, 0.11)),  # seat
        ((0.19, 0.04, 0.055), (0.055, 0.07, 0.055)),  # heel
    ],
    poses={
        "walk": {
            "chest": (4, 0, 8), "head": (0, 0, -10),
            "elbow.L": (24, 30, 0), "wrist.L": (0, 0, -15),
            "elbow.R": (0, -28, 32), "wrist.R": (0, 0, 50),
            "knee.L": (-30, 4, 0), "ankle.L": (14, 0, 0),
            "knee.R": (20, -4, 0), "ankle.R": (28, 0, 0), "toe.R": (-8, 0, 0),
        },
        "crouch": {
            "belly": (10, 0, 0), "chest": (12, 0, 0), "head": (-14, 0, 0),
            "elbow": (0, -10, -38), "wrist": (0, -20, -35),
            "knee": (-42, 0, 16), "ankle": (54, 0, 0), "toe": (-16, 0, 0),
        },
        "wave": {
            "belly": (0, -5, 0), "chest": (0, -5, 0), "head": (-5, 10, 12),
            "elbow.L": (0, -42, -10), "wrist.L": (0, -62, 0), "hand.L": (0, -12, 0),
            "elbow.R": (0, -22, 0), "wrist.R": (0, -25, 25),
            "knee.L": (-12, -8, 10), "ankle.L": (18, 0, 0),
        },
    },
    digits={
        "thumb": (
            "thumb", [on_hand(0.035, 0.05, -0.008), on_hand(0.055, 0.082, -0.014),
                      on_hand(0.075, 0.106, -0.02)], 0.0165,
        ),
        "index": ("hand", finger(0.094, 0.04, 0.088, 0.24), 0.0135),
        "middle": ("hand", finger(0.1, 0.012, 0.097, 0.04), 0.0138),
        "ring": ("hand", finger(0.096, -0.016, 0.089, -0.16), 0.0132),
        "pinky": ("hand", finger(0.084, -0.041, 0.07, -0.42), 0.012),
    },
    curls={
        "walk": {".L": 22, ".R": 30},
        "crouch": {".L": 48, ".R": 48, "index.R": 0},
        "wave": {".R": 36},
    },
    tips={"hand": "middle", "thumb": "thumb"},
)  # fmt: skip

CAT = Creature(
    joints={
        "pelvis": (None, (0, 0.3, 0.52), 0.135),
        "belly": ("pelvis", (0, 0.03, 0.5), 0.135),
        "chest": ("belly", (0, -0.24, 0.51), 0.15),
        "neck": ("chest", (0, -0.39, 0.66), 0.09),
        "head": ("neck", (0, -0.48, 0.78), 0.12),
        "nose": ("head", (0, -0.62, 0.745), 0.042),
        "ear": ("head", (0.15, -0.46, 0.975), 0.018),
        "rump": ("pelvis", (0, 0.45, 0.6), 0.045),
        "tail1": ("rump", (0, 0.61, 0.66), 0.038),
        "tail2": ("tail1", (0, 0.75, 0.78), 0.038),
        "tail": ("tail2", (0, 0.82, 0.96), 0.04),
        "shoulder": ("chest", (0.1, -0.27, 0.45), 0.078),
        "elbow": ("shoulder", (0.125, -0.23, 0.27), 0.05),
        "wrist": ("elbow", (0.125, -0.27, 0.06), 0.039),
        "hand": ("wrist", (0.125, -0.335, 0.045), 0.046),
        "hip": ("pelvis", (0.095, 0.32, 0.48), 0.105),
        "knee": ("hip", (0.14, 0.25, 0.3), 0.064),
        "heel": ("knee", (0.14, 0.41, 0.18), 0.039),
        "ankle": ("heel", (0.14, 0.38, 0.05), 0.038),
        "toe": ("ankle", (0.14, 0.31, 0.045), 0.046),
    },
    bulges=[
        ((0, -0.485, 0.78), (0.158, 0.135, 0.128)),  # skull
        ((0.036, -0.605, 0.73), (0.05, 0.046, 0.04)),  # muzzle
        ((0.066, -0.592, 0.815), (0.032, 0.034, 0.036)),  # eye
        ((0, -0.3, 0.5), (0.115, 0.125, 0.15)),  # breast
    ],
    poses={
        "walk": {
            "head": (0, 0, -12), "tail1": (-18, 0, 10), "tail2": (-14, 0, 18), "tail": (-10, 0, 20),
            "elbow.L": (-30, 0, 0), "wrist.L": (-6, 0, 0), "hand.L": (28, 0, 0),
            "elbow.R": (18, 0, 0), "wrist.R": (14, 0, 0), "hand.R": (12, 0, 0),
            "knee.L": (28, 0, 0), "ankle.L": (10, 0, 0),
            "knee.R": (-20, 0, 0), "toe.R": (18, 0, 0),
        },
        "crouch": {
            "belly": (14, 0, 0), "chest": (8, 0, 0), "neck": (-12, 0, 0), "head": (-14, 0, 0),
            "elbow": (-42, 0, 6), "wrist": (-48, 0, 0), "hand": (58, 0, 0),
            "tail1": (22, 0, 0), "tail2": (18, 0, 0), "tail": (32, 0, 0),
        },
        "wave": {
            "belly": (-8, 0, 6), "chest": (-8, 0, 8), "head": (10, -16, 20),
            "elbow.L": (-55, -12, 0), "wrist.L": (-42, 0, 0), "hand.L": (60, 0, 0),
            "elbow.R": (14, 0, 0), "tail1": (10, 0, -24), "tail2": (0, 24, -20), "tail": (0, 35, 0),
        },
    },
)  # fmt: skip

DINOSAUR = Creature(
    joints={
        "pelvis": (None, (0, 0.1, 0.74), 0.215),
        "belly": ("pelvis", (0, -0.1, 0.83), 0.22),
        "chest": ("belly", (0, -0.27, 0.99), 0.165),
        "neck": ("chest", (0, -0.36, 1.2), 0.11),
        "head": ("neck", (0, -0.43, 1.37), 0.15),
        "nose": ("head", (0, -0.73, 1.36), 0.098),
        "jaw": ("head", (0, -0.68, 1.17), 0.05),
        "rump": ("pelvis", (0, 0.38, 0.68), 0.14),
        "tail1": ("rump", (0, 0.65, 0.6), 0.09),
        "tail2": ("tail1", (0, 0.92, 0.59), 0.055),
        "tail": ("tail2", (0, 1.18, 0.66), 0.022),
        "shoulder": ("chest", (0.14, -0.31, 0.95), 0.06),
        "elbow": ("shoulder", (0.26, -0.37, 0.85), 0.04),
        "hand": ("elbow", (0.27, -0.54, 0.87), 0.035),
        "hip": ("pelvis", (0.17, 0.1, 0.68), 0.15),
        "knee": ("hip", (0.25, -0.05, 0.42), 0.092),
        "heel": ("knee", (0.26, 0.13, 0.21), 0.056),
        "ankle": ("heel", (0.26, 0.06, 0.06), 0.06),
        "toe": ("ankle", (0.27, -0.16, 0.04), 0.04),
        "outer_toe": ("ankle", (0.38, -0.09, 0.035), 0.034),
        "inner_toe": ("ankle", (0.16, -0.1, 0.035), 0.034),
    },
    bulges=[
        ((0.085, -0.5, 1.47), (0.05, 0.056, 0.056)),  # eye
        ((0.048, -0.76, 1.43), (0.028, 0.032, 0.028)),  # nostril
        ((0, -0.13, 1.06), (0.028, 0.07, 0.085)),  # the plates of the back
        ((0, 0.04, 0.99), (0.03, 0.075, 0.1)),
        ((0, 0.22, 0.91), (0.03, 0.072, 0.095)),
        ((0, 0.4, 0.81), (0.028, 0.064, 0.08)),
        ((0, 0.57, 0.725), (0.025, 0.054, 0.064)),
    ],
    poses={
        "walk": {
            "belly": (8, 0, -6), "neck": (6, 0, 0), "head": (-10, 0, 10),
            "rump": (6, 0, 8), "tail1": (6, 0, 12), "tail2": (0, 0, -14), "tail": (0, 0, -22),
            "elbow.L": (20, 0, 0), "elbow.R": (-24, 0, 0),
            "knee.L": (-26, 0, 0), "heel.L": (-10, 0, 0), "ankle.L": (20, 0, 0),
            "knee.R": (30, 0, 0), "ankle.R": (8, 0, 0),
        },
        "crouch": {
            "belly": (18, 0, 0), "chest": (16, 0, 0), "neck": (6, 0, 0), "head": (-26, 0, 0),
            "rump": (14, 0, 0), "tail1": (14, 0, 0), "tail2": (12, 0, 0), "tail": (12, 0, 0),
            "knee": (-16, 0, 8), "heel": (30, 0, 0), "ankle": (-16, 0, 0), "elbow": (0, -20, 0),
        },
        "wave": {
            "belly": (-12, 0, 0), "chest": (-8, 0, 10), "neck": (0, 0, 12), "head": (2, -10, 16),
            "elbow.L": (0, -50, 10), "hand.L": (-50, 0, 20), "hand.R": (30, 0, 0),
            "rump": (-8, 0, -12), "tail1": (0, 0, -24), "tail2": (8, 0, -28), "tail": (14, 0, -28),
        },
    },
)  # fmt: skip

FROG = Creature(
    joints={
        "pelvis": (None, (0, 0.24, 0.27), 0.125),
        "belly": ("pelvis", (0, 0.04, 0.33), 0.18),
        "chest": ("belly", (0, -0.14, 0.4), 0.165),
        "head": ("chest", (0, -0.3, 0.49), 0.13),
        "nose": ("head", (0, -0.46, 0.5), 0.06),
        "eye": ("head", (0.115, -0.33, 0.625), 0.066),
        "shoulder": ("chest", (0.15, -0.16, 0.35), 0.06),
        "elbow": ("shoulder", (0.31, -0.12, 0.23), 0.044),
        "wrist": ("elbow", (0.3, -0.25, 0.045), 0.035),
        "hand": ("wrist", (0.31, -0.41, 0.028), 0.027),
        "thumb": ("wrist", (0.19, -0.35, 0.028), 0.026),
        "finger": ("wrist", (0.42, -0.34, 0.028), 0.026),
        "hip": ("pelvis", (0.1, 0.27, 0.25), 0.09),
        "knee": ("hip", (0.46, 0.17, 0.31), 0.06),
        "heel": ("knee", (0.37, 0.5, 0.1), 0.038),
        "ankle": ("heel", (0.56, 0.42, 0.04), 0.036),
        "toe": ("ankle", (0.77, 0.3, 0.028), 0.028),
        "outer_toe": ("ankle", (0.76, 0.45, 0.028), 0.027),
        "inner_toe": ("ankle", (0.63, 0.23, 0.028), 0.027),
    },
    bulges=[
        ((0, -0.33, 0.475), (0.195, 0.18, 0.1)),  # mouth
        ((0, 0.01, 0.31), (0.215, 0.22, 0.165)),  # tummy
        ((0.27, 0.22, 0.28), (0.15, 0.088, 0.085)),  # thigh
    ],
    poses={
        "walk": {
            "belly": (0, 0, 8), "head": (0, 0, -12),
            "elbow.L": (-14, 0, -28), "wrist.L": (-14, 0, 0), "elbow.R": (12, 0, -20),
            "knee.L": (0, 10, 42), "heel.L": (0, 0, -42), "ankle.L": (0, 0, 36),
            "knee.R": (0, 0, 8),
        },
        "crouch": {
            "belly": (10, 0, 0), "chest": (10, 0, 0), "head": (-6, 0, 0),
            "elbow": (-10, -34, -10), "wrist": (-12, 14, 0),
            "knee": (0, -14, -8), "heel": (8, 0, 6), "ankle": (0, 6, -10),
        },
        "wave": {
            "belly": (-12, 0, 0), "chest": (-8, -6, 0), "head": (8, -8, 14),
            "elbow.L": (0, -45, 10), "wrist.L": (-30, -68, 0), "elbow.R": (14, -14, 0),
            "knee": (0, 8, 18), "heel": (0, 0, -18),
        },
    },
)  # fmt: skip

CREATURES = {"person": PERSON, "cat": CAT, "dinosaur": DINOSAUR, "frog": FROG}
