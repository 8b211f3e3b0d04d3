# SPDX-License-Identifier: GPL-3.0-or-later
"""ShapeCore for Blender: reads arrays, calls the shapecore library, and writes arrays."""

import sys
from pathlib import Path

import bpy

# After an update Blender loads the add-on afresh, but keeps the old wheel's modules in memory.
_library = Path(getattr(sys.modules.get("shapecore"), "__file__", None) or "")
if _library.is_relative_to(bpy.utils.user_resource("EXTENSIONS")):
    for _name in [name for name in sys.modules if name.partition(".")[0] == "shapecore"]:
        del sys.modules[_name]

from .registration import register, unregister  # noqa: E402

__all__ = ["register", "unregister"]
