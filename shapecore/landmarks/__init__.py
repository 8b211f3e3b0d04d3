"""Landmarks, and descriptors learned from them."""

from shapecore.landmarks.carrying import Carried, carry_landmarks
from shapecore.landmarks.mirror import Mirror, Mirrored, find_mirror, mirror_landmarks
from shapecore.landmarks.model import DescriptorModel
from shapecore.landmarks.painting import descriptor_colors
from shapecore.landmarks.paper import paper_match, train_paper_descriptors
from shapecore.landmarks.report import TrainingReport
from shapecore.landmarks.suggestion import suggest_landmarks
from shapecore.landmarks.training import train_descriptors
from shapecore.matching.side_names import twin_name

__all__ = [
    "Carried",
    "DescriptorModel",
    "Mirror",
    "Mirrored",
    "TrainingReport",
    "carry_landmarks",
    "descriptor_colors",
    "find_mirror",
    "mirror_landmarks",
    "paper_match",
    "suggest_landmarks",
    "train_descriptors",
    "train_paper_descriptors",
    "twin_name",
]
