"""The `shapecore` command.

A command is a module of this package with `add_arguments(parser)` and `run(arguments)`. Its name
is the command's and its docstring is the help. It imports the library inside `run`, so that
`--help` is instant.
"""

import argparse
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

import shapecore.cli
from shapecore.errors import ShapeCoreError

FAILED = 1
INTERRUPTED = 130


def build_parser() -> argparse.ArgumentParser:
    """A parser with every command."""
    parser = argparse.ArgumentParser(prog="shapecore", description=shapecore.__doc__)
    parser.add_argument("--version", action="version", version=shapecore.__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(shapecore.cli.__path__):
        module = import_module(f"shapecore.cli.{found.name}")
        if hasattr(module, "add_arguments"):
            about = module.__doc__ or ""
            command = commands.add_parser(
                found.name.replace("_", "-"), help=about.partition("\n")[0], description=about
            )
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the console cannot show
    try:
        arguments = build_parser().parse_args(words)
        status = arguments.run(arguments) or 0
        sys.stdout.flush()
    except ShapeCoreError as problem:
        print("shapecore:", *str(problem).splitlines(), file=sys.stderr)
        return FAILED
    except MemoryError:
        print("shapecore: There is not enough memory. Decimate the meshes.", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        print("shapecore: Interrupted.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has left; Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    return status
