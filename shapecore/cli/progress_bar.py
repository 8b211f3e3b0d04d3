"""The progress bar that commands pass to the library as `progress=`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from shapecore.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal. It is erased when the block ends."""
    if not sys.stderr.isatty():
        yield lambda done, doing: None
        return
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar:30}| {elapsed} {desc}"
    with tqdm(total=1.0, bar_format=layout, leave=False, miniters=0) as bar:

        def show(done: float, doing: str) -> None:
            is_new = doing != bar.desc
            bar.update(min(done, 1.0) - bar.n)
            bar.set_description_str(doing, refresh=is_new)

        yield show
