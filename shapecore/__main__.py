"""`python -m shapecore` is the `shapecore` command."""

from shapecore.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
