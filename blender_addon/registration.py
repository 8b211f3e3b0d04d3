"""All that the add-on registers with Blender.

These modules load when Blender starts, so they import numpy and scipy only inside functions.
"""

from contextlib import ExitStack
from types import ModuleType

import bpy

from . import command_line
from .jobs import running
from .operators import (
    baking,
    base,
    clear_paint,
    describing,
    descriptor_paint,
    descriptor_training,
    find_similar,
    index_folder,
    landmark_editing,
    landmark_picking,
    landmark_spreading,
    landmark_tables,
    link_copies,
    look_alikes,
    match,
    messages,
    mirroring,
    motion,
    pointing,
    refit,
    retrieval_training,
    rig,
    sample_scene,
    transfer,
    transfer_options,
    transfer_shape,
    use_hit,
)
from .scene import choice, storage
from .ui import (
    descriptors,
    landmark_overlay,
    landmarks,
    menus,
    paint_overlay,
    progress,
    search_settings,
    symmetry,
    train,
)
from .ui import find_similar as find_similar_panels
from .ui import jobs as job_panels
from .ui import transfer as transfer_panels

CLASSES = (
    # Property groups, before their users
    storage.ShapeCoreRecord,
    choice.ShapeCorePicks,
    transfer_options.ShapeCoreTransferSettings,
    landmark_picking.ShapeCoreClicking,
    landmarks.ShapeCoreLandmarkCorner,
    landmarks.ShapeCoreLandmark,
    search_settings.ShapeCoreSearchSettings,
    search_settings.ShapeCoreHit,
    search_settings.ShapeCoreHits,
    # Operators
    baking.SHAPECORE_OT_bake_textures,
    clear_paint.SHAPECORE_OT_clear_paint,
    descriptor_paint.SHAPECORE_OT_paint_descriptor,
    descriptor_training.SHAPECORE_OT_train_descriptors,
    descriptor_training.SHAPECORE_OT_export_descriptors,
    descriptor_training.SHAPECORE_OT_import_descriptors,
    descriptor_training.SHAPECORE_OT_remove_descriptors,
    find_similar.SHAPECORE_OT_find_similar,
    find_similar.SHAPECORE_OT_select_hits,
    find_similar.SHAPECORE_OT_color_hits,
    index_folder.SHAPECORE_OT_index_assets,
    index_folder.SHAPECORE_OT_index_folder,
    landmark_editing.SHAPECORE_OT_add_landmark,
    landmark_editing.SHAPECORE_OT_rename_landmark,
    landmark_editing.SHAPECORE_OT_remove_landmark,
    landmark_editing.SHAPECORE_OT_clear_landmarks,
    landmark_picking.SHAPECORE_OT_pick_landmarks,
    landmark_spreading.SHAPECORE_OT_suggest_landmarks,
    landmark_spreading.SHAPECORE_OT_mirror_landmarks,
    landmark_spreading.SHAPECORE_OT_carry_landmarks,
    landmark_tables.SHAPECORE_OT_export_landmarks,
    landmark_tables.SHAPECORE_OT_import_landmarks,
    link_copies.SHAPECORE_OT_link_copies,
    look_alikes.SHAPECORE_OT_sort_look_alikes,
    match.SHAPECORE_OT_match,
    match.SHAPECORE_OT_next_match,
    match.SHAPECORE_OT_mirror_match,
    match.SHAPECORE_OT_paint_match,
    mirroring.SHAPECORE_OT_mirror_weights,
    mirroring.SHAPECORE_OT_mirror_shape_key,
    mirroring.SHAPECORE_OT_split_shape_key,
    mirroring.SHAPECORE_OT_mirror_colors,
    mirroring.SHAPECORE_OT_select_mirror,
    pointing.SHAPECORE_OT_show_partner,
    motion.SHAPECORE_OT_transfer_animation,
    motion.SHAPECORE_OT_track_sequence,
    refit.SHAPECORE_OT_refit,
    retrieval_training.SHAPECORE_OT_train_retrieval,
    retrieval_training.SHAPECORE_OT_export_retrieval,
    retrieval_training.SHAPECORE_OT_import_retrieval,
    retrieval_training.SHAPECORE_OT_remove_retrieval,
    rig.SHAPECORE_OT_rig,
    rig.SHAPECORE_OT_update_weights,
    sample_scene.SHAPECORE_OT_add_sample_scene,
    transfer.SHAPECORE_OT_transfer,
    transfer_shape.SHAPECORE_OT_transfer_shape,
    use_hit.SHAPECORE_OT_import_hit,
    use_hit.SHAPECORE_OT_replace_with_hit,
    # Lists, menus and panels
    find_similar_panels.SHAPECORE_UL_hits,
    find_similar_panels.SHAPECORE_PT_find_similar,
    landmarks.SHAPECORE_UL_landmarks,
    landmarks.SHAPECORE_MT_landmarks,
    landmarks.SHAPECORE_PT_landmarks,
    job_panels.SHAPECORE_PT_match,
    menus.SHAPECORE_MT_object,
    symmetry.SHAPECORE_PT_symmetry,
    train.SHAPECORE_PT_train,
    transfer_panels.SHAPECORE_PT_options,
    # Panels inside those
    descriptors.SHAPECORE_PT_train_character,
    descriptors.SHAPECORE_PT_descriptors,
    find_similar_panels.SHAPECORE_PT_look_alikes,
    find_similar_panels.SHAPECORE_PT_copies,
    find_similar_panels.SHAPECORE_PT_train_search,
    transfer_panels.SHAPECORE_PT_transfer_options,
    transfer_panels.SHAPECORE_PT_rig_options,
    transfer_panels.SHAPECORE_PT_refit_options,
    transfer_panels.SHAPECORE_PT_transfer_shape,
    transfer_panels.SHAPECORE_PT_textures,
    transfer_panels.SHAPECORE_PT_motion,
)
# Each of these defines some of:
#     PROPERTIES = {(bpy.types.Scene, "shapecore_name"): bpy.props.IntProperty()}
#     MENU_ENTRIES = {"VIEW3D_MT_object": draw_function}
#     HANDLERS = {"load_pre": function}
#     register() and unregister(), for anything else
MODULES = (
    storage,
    choice,
    running,
    command_line,
    base,
    messages,
    pointing,
    landmark_picking,
    clear_paint,
    describing,
    descriptor_paint,
    descriptor_training,
    transfer_options,
    landmark_overlay,
    landmarks,
    menus,
    paint_overlay,
    progress,
    search_settings,
    symmetry,
)

_registered = ExitStack()


def register() -> None:
    with ExitStack() as undo:
        for cls in CLASSES:
            bpy.utils.register_class(cls)
            undo.callback(bpy.utils.unregister_class, cls)
        for module in MODULES:
            _register_extras(module, undo)
        _registered.push(undo.pop_all())


def unregister() -> None:
    _registered.close()


def _register_extras(module: ModuleType, undo: ExitStack) -> None:
    for (owner, name), definition in getattr(module, "PROPERTIES", {}).items():
        setattr(owner, name, definition)
        undo.callback(delattr, owner, name)
    for name, draw in getattr(module, "MENU_ENTRIES", {}).items():
        menu = getattr(bpy.types, name)
        menu.append(draw)
        undo.callback(menu.remove, draw)
    for event, function in getattr(module, "HANDLERS", {}).items():
        handlers = getattr(bpy.app.handlers, event)
        handlers.append(bpy.app.handlers.persistent(function))
        undo.callback(handlers.remove, function)
    if hasattr(module, "register"):
        module.register()
    if hasattr(module, "unregister"):
        undo.callback(module.unregister)
