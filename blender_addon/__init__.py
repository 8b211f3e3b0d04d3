# SPDX-License-Identifier: GPL-3.0-or-later
"""ShapeCore for Blender: reads arrays, calls the shapecore library, and writes arrays."""

from .registration import register, unregister

__all__ = ["register", "unregister"]
