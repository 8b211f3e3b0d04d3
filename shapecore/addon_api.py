"""All that the Blender add-on takes from the library, beyond the public names of `shapecore`.

The two are released together, so this list changes freely. It loads numpy and scipy.
"""

from shapecore.background import BackgroundCall
from shapecore.files.blender import SCENE_SUFFIXES, extract_item
from shapecore.files.colors import to_linear, to_srgb
from shapecore.files.error_context import naming_the_faulty
from shapecore.files.materials import FIRST_TILE
from shapecore.files.meshes import MESH_SUFFIXES
from shapecore.files.sequences import natural_order, save_point_cache
from shapecore.files.spreadsheets import folded
from shapecore.files.tables import read_landmarks, write_landmarks
from shapecore.files.thumbnails import thumbnail_pixels
from shapecore.landmarks import (
    carry_landmarks,
    descriptor_colors,
    mirror_landmarks,
    suggest_landmarks,
)
from shapecore.landmarks.mirror import TwinFinder, twin_finders
from shapecore.landmarks.poses import named_pairs, require_on_mesh
from shapecore.linear import determinants
from shapecore.maps.face_points import (
    Landmark,
    as_blend_of,
    closest_landmark,
    nearest_vertex,
    rounded,
)
from shapecore.maps.inverse import inverse_at
from shapecore.matching.batch import Request, match_each
from shapecore.matching.in_place import is_in_place
from shapecore.matching.side_names import side_of, twin_name
from shapecore.matching.sketch import sketch_match
from shapecore.matching.worn import worn_among
from shapecore.retrieval.alignment import Placeable
from shapecore.retrieval.cache import DescriptionCache, Task, describe_all
from shapecore.retrieval.colors import QUERY_COLOR, similarity_color
from shapecore.retrieval.congruence import LayeredMesh
from shapecore.retrieval.copies import Freedom, Instance, find_copies
from shapecore.retrieval.folder import index_folder
from shapecore.retrieval.groups import look_alikes
from shapecore.retrieval.index import Hit, search_saved
from shapecore.rigging.batch import rig_each
from shapecore.rigging.poses import from_channels, inverse_matrices, poses_of, to_channels
from shapecore.rigging.retargeting import Retargeting
from shapecore.rigging.reweighting import slid_weights
from shapecore.rigging.weighting import heat_weights
from shapecore.samples import KINDS, POSES, load_sample, load_sample_with_truth
from shapecore.samples.rigs import load_sample_rig, sample_walk
from shapecore.spectral.prepared import as_prepared
from shapecore.surface.geometry import length, vertex_normals
from shapecore.surface.motions import from_matrices, inverted, moved, to_matrices
from shapecore.surface.seams import seam_edges
from shapecore.transfer.animation import animate_each
from shapecore.transfer.beneath import fills_holes, lies_on, matched_beneath
from shapecore.transfer.binding import is_in_present_pose, lies_on_source
from shapecore.transfer.colors import correspondence_colors, doubt_colors, doubt_levels
from shapecore.transfer.layers import (
    Attribute,
    CustomNormals,
    Delivery,
    Layers,
    Order,
    carry_layers,
)
from shapecore.transfer.mirroring import handedness, is_one_sided
from shapecore.transfer.mixing import mixed, strength_on
from shapecore.transfer.normals import CarriedNormals, turned_normals
from shapecore.transfer.packing import PackedOffsets
from shapecore.transfer.refitting import Refitted, Wearer, dress_each, has_shape_of
from shapecore.transfer.shape import reshape_each, vertex_order
from shapecore.transfer.skinning import skin_matrices, unskinned
from shapecore.transfer.symmetrizing import leftness_of, mirror_transfer
from shapecore.transfer.textures.baking import bake_each
from shapecore.transfer.textures.layout import (
    MOST_OVERLAP,
    Layout,
    faces_in,
    is_same_layout,
    texture_sets,
    uvs_of_faces,
)
from shapecore.transfer.weights import Weights, merge_weights
