"""Rigify's links between a metarig and the rig that it generates."""

from typing import Any

import bpy

GENERATED = "rigify_target_rig"
LINKS = (GENERATED, "rigify_widgets_collection", "rigify_rig_ui")


def generated_from(metarig: Any) -> Any:
    """The armature object that Generate writes into, or None."""
    is_armature = getattr(metarig, "type", None) == "ARMATURE"
    return _settings(metarig.data).get(GENERATED) if is_armature else None


def metarig_of(armature: Any) -> Any:
    return next((one for one in bpy.data.objects if generated_from(one) == armature), None)


def is_metarig(armature: Any) -> bool:
    has_types = any(_settings(bone).get("rigify_type") for bone in armature.pose.bones)
    return has_types and "rig_id" not in armature.data


def link(metarig: Any, generated: Any) -> None:
    """A copy must forget its template's links, or Generate would overwrite that one's rig."""
    settings = _settings(metarig.data)
    for name in LINKS:
        settings.pop(name, None)
    if generated and hasattr(metarig.data, GENERATED):
        setattr(metarig.data, GENERATED, generated)
    elif generated:
        settings[GENERATED] = generated


def _settings(owner: Any) -> Any:
    """Where an add-on's properties are kept, which holds them while it is disabled too."""
    if hasattr(owner, "bl_system_properties_get"):  # since Blender 5
        return owner.bl_system_properties_get() or {}
    return owner
