"""Putting one group of objects in the place of others."""

from collections.abc import Iterable, Mapping
from typing import Any

import bpy
from bpy.types import Context, Object
from mathutils import Matrix


def replace_objects(
    context: Context, template: list[Object], placements: Mapping[Object, Any], is_spare: bool
) -> list[Object]:
    """Deletes each object of `placements`, and puts `template` there, moved by its (4, 4) matrix.

    The replacements share their meshes, and inherit the collections, the parent and the children.
    A template that `is_spare` is itself the last of them. Returns their topmost objects.
    """
    doomed = {old: _with_parts(old) for old in placements}
    leaving = {member for members in doomed.values() for member in members}
    children = {
        c: old for old in doomed for m in doomed[old] for c in m.children if c not in leaving
    }
    spaces = {member: _parent_space(member) for member in (*placements, *children)}
    worlds = {member: member.matrix_world.copy() for member in template}
    is_linked = {member: bool(member.users_collection) for member in template}
    heirs, heir_worlds = {}, {}
    for number, (old, matrix) in enumerate(placements.items(), 1):
        is_last = is_spare and number == len(placements)
        made = {member: member for member in template} if is_last else _duplicates(template)
        for source, member in made.items():
            _link(member, old.users_collection if is_linked[source] else ())
        heirs[old], world = _single_root(made, worlds, old)
        heir_worlds[old] = Matrix(matrix.tolist()) @ world
        heirs[old].matrix_basis = heir_worlds[old]

    for old, heir in heirs.items():
        owner = next((other for other in doomed if old.parent in doomed[other]), None)
        if owner:
            _attach(heir, heirs[owner], heir_worlds[owner].inverted_safe())
        elif old.parent:
            _attach_like(heir, old, old.parent)
            heir.matrix_parent_inverse = old.matrix_parent_inverse @ spaces[old].inverted_safe()
    for child, old in children.items():
        _attach(child, heirs[old], heir_worlds[old].inverted_safe() @ spaces[child])
    bpy.data.batch_remove(leaving)
    context.view_layer.update()
    return list(heirs.values())


def _with_parts(old: Object) -> set[Object]:
    """An armature or an empty goes with the meshes that it stands for."""
    parts = () if old.type == "MESH" else old.children_recursive
    return {old, *(part for part in parts if part.type == "MESH")}


def _parent_space(member: Object) -> Matrix:
    """What takes the object's own transform to the world."""
    return member.matrix_world @ member.matrix_basis.inverted_safe()


def _attach(child: Object, parent: Object, inverse: Matrix) -> None:
    child.parent, child.parent_type = parent, "OBJECT"
    child.matrix_parent_inverse = inverse


def _attach_like(child: Object, model: Object, parent: Object) -> None:
    """To the same bone or vertices as `model`. This resets the parent inverse."""
    child.parent, child.parent_type = parent, model.parent_type
    child.parent_bone, child.parent_vertices = model.parent_bone, model.parent_vertices


def _link(member: Object, collections: Iterable[Any]) -> None:
    for collection in member.users_collection:
        collection.objects.unlink(member)
    for collection in collections:
        collection.objects.link(member)


def _duplicates(template: list[Object]) -> dict[Object, Object]:
    """Linked duplicates, which refer to each other as the originals do."""
    made = {member: member.copy() for member in template}
    for source, member in made.items():
        if source.parent in made:
            _attach_like(member, source, made[source.parent])
            member.matrix_parent_inverse = source.matrix_parent_inverse
        bones = member.pose.bones if member.pose else ()
        rules = [*member.modifiers, *(c for owner in (member, *bones) for c in owner.constraints)]
        for rule in rules:
            for field in rule.bl_rna.properties:
                if field.type == "POINTER" and not field.is_readonly:
                    target = getattr(rule, field.identifier)
                    if isinstance(target, Object) and target in made:
                        setattr(rule, field.identifier, made[target])
    return made


def _single_root(
    made: dict[Object, Object], worlds: dict[Object, Matrix], old: Object
) -> tuple[Object, Matrix]:
    """The object that moves all the rest, and where it stands before it is placed."""
    roots = {member: worlds[source] for source, member in made.items() if source.parent not in made}
    for root, world in roots.items():
        root.parent, root.matrix_basis = None, world
    first = min(roots, key=lambda root: root.name)
    # Keyframes and constraints would undo a move of their own object.
    if len(roots) == 1 and not (first.animation_data or first.constraints):
        return first, roots[first]
    holder = bpy.data.objects.new(f"Instead of {old.name}", None)
    _link(holder, old.users_collection)
    for root in roots:
        _attach(root, holder, Matrix())
    return holder, Matrix()
