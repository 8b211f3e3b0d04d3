"""Finds what the modules in operators/ and ui/ define, and registers it with Blender.

Besides its operators, panels, menus, lists and property groups, a module may define

    PROPERTIES = {(bpy.types.Scene, "shapecore_name"): bpy.props.IntProperty()}
    MENU_ENTRIES = {"VIEW3D_MT_object": draw_function}
    HANDLERS = {"load_pre": function}
    register() and unregister(), for anything else

These modules load when Blender starts, so they import numpy and scipy only inside functions.
"""

import pkgutil
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from types import ModuleType
from typing import Any

import bpy

from . import command_line, operators, ui
from .jobs import running
from .scene import choice, storage

_registered = ExitStack()


def register() -> None:
    modules = [storage, choice, running, command_line, *_modules_in(operators), *_modules_in(ui)]
    with ExitStack() as undo:
        for cls in sorted((cls for module in modules for cls in _classes_in(module)), key=_turn):
            bpy.utils.register_class(cls)
            undo.callback(bpy.utils.unregister_class, cls)
        for module in modules:
            _register_extras(module, undo)
        _registered.push(undo.pop_all())


def unregister() -> None:
    _registered.close()


def _modules_in(package: ModuleType) -> Iterator[ModuleType]:
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        yield import_module(found.name)


def _classes_in(module: ModuleType) -> Iterator[Any]:
    """Blender classes defined in `module`. An operator or panel with no label is only a base."""
    for cls in vars(module).values():
        if not isinstance(cls, type) or cls.__module__ != module.__name__:
            continue
        if issubclass(cls, bpy.types.PropertyGroup | bpy.types.UIList) or hasattr(cls, "bl_label"):
            yield cls


def _turn(cls: type) -> int:
    """Property groups come before their users, and panels before their children."""
    if issubclass(cls, bpy.types.PropertyGroup):
        return 0
    return 2 if hasattr(cls, "bl_parent_id") else 1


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
