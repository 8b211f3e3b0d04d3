"""`blender -b scene.blend -c shapecore ...`: each operator as a command, with its properties."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import bpy

from shapecore import ShapeCoreError

ALIASES = {"find_similar": ["search"], "train_descriptors": ["train"]}
VALUE_TYPES = {"STRING": str, "INT": int, "FLOAT": float}
FAILED = 1

_handles: list[Any] = []


def register() -> None:
    _handles.append(bpy.utils.register_cli_command("shapecore", _command))


def unregister() -> None:
    bpy.utils.unregister_cli_command(_handles.pop())


def _command(words: list[str]) -> int:
    """Blender prints its own messages from C, up to its exit, so we take stdout away from it."""
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as output, redirect_stdout(output):
        os.dup2(2, 1)
        return main(words)


def main(words: list[str]) -> int:
    """Runs a command, and returns its exit status."""
    try:
        options = vars(_parser().parse_args(words))
    except SystemExit as stop:
        return int(stop.code or 0)
    as_json, status = options.pop("json"), 0
    try:
        with redirect_stdout(sys.stderr):
            report = _run(**options)
    except (RuntimeError, ShapeCoreError) as problem:
        report, status = {"error": str(problem).removeprefix("Error: ").strip()}, FAILED
        print("shapecore:", report["error"], file=sys.stderr)
    if as_json:
        print(json.dumps(report))
    elif not status:
        print(*_outline(report), sep="\n")
    return status


def _run(operator: Any, save_as: Path | None, in_place: bool, **properties: Any) -> dict[str, Any]:
    opened = Path(bpy.data.filepath) if bpy.data.filepath else None
    if save_as and save_as.suffix.lower() != ".blend":
        save_as = Path(f"{save_as}.blend")
    if in_place and opened is None:
        raise ShapeCoreError("No file is open, so there is none to save in place. Use --save-as.")
    if save_as and opened and save_as.exists() and save_as.samefile(opened):
        raise ShapeCoreError(f"{save_as} is the input. To save over it, use --in-place.")
    if save_as and not save_as.parent.is_dir():
        raise ShapeCoreError(f"There is no folder {save_as.parent} to save into.")
    if "FINISHED" not in operator(**properties):
        raise ShapeCoreError("The command was cancelled.")
    report = dict(bpy.context.window_manager.shapecore_result)
    if path := opened if in_place else save_as:
        bpy.ops.wm.save_as_mainfile(filepath=str(path.absolute()), copy=True)
        report["saved"] = str(path)
    else:
        print("shapecore: The .blend was not saved. --save-as or --in-place keeps any changes.")
    return report


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="blender -b FILE -c shapecore",
        description="Run a ShapeCore operator on a .blend file.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in dir(bpy.ops.shapecore):
        operator = getattr(bpy.ops.shapecore, name)
        about = operator.get_rna_type()
        if not hasattr(getattr(bpy.types, about.identifier), "execute"):  # it needs a mouse
            continue
        command = commands.add_parser(
            name.replace("_", "-"),
            aliases=ALIASES.get(name, []),
            help=_plain(about.description),
            description=about.description,
            argument_default=argparse.SUPPRESS,
        )
        command.set_defaults(operator=operator, save_as=None, in_place=False, json=False)
        for definition in about.properties:
            _add_option(command, definition)
        saving = command.add_mutually_exclusive_group()
        saving.add_argument("--save-as", type=Path, metavar="FILE", help="Save the result here")
        saving.add_argument("--in-place", action="store_true", help="Save over the input")
        command.add_argument("--json", action="store_true", help="Print the report as JSON")
    return parser


def _add_option(command: argparse.ArgumentParser, definition: Any) -> None:
    form: dict[str, Any]
    if definition.type == "BOOLEAN":
        form = {"action": argparse.BooleanOptionalAction}
    elif definition.type == "COLLECTION":
        form = {"nargs": "+", "metavar": "NAME", "type": lambda name: {"name": name}}
    elif definition.type == "ENUM":
        form = {"type": str.upper, "choices": definition.enum_items.keys() or None}
    elif definition.type in VALUE_TYPES:
        form = {"type": VALUE_TYPES[definition.type]}
    else:
        return
    flag = "--" + definition.identifier.replace("_", "-")
    command.add_argument(flag, help=_plain(definition.description or definition.name), **form)


def _plain(text: str) -> str:
    """argparse reads % in a help text as a placeholder."""
    return text.replace("%", "%%")


def _outline(report: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in report.items():
        rows = [value] if isinstance(value, dict) else value
        if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows):
            yield f"{indent}{key}:"
            for row in rows:
                yield from _outline(row, indent + "  ")
        elif value not in (None, "", [], {}):
            yield f"{indent}{key}: {round(value, 3) if isinstance(value, float) else value}"
