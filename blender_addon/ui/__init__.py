"""Panels, menus, lists and the viewport overlay."""
