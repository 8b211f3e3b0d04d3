"""The progress bar that commands pass to the library as `progress=`."""

from collections.abc import Iterator
from contextlib import contextmanager

from shapecore.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal. It is erased when the block ends."""
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar:30}| {elapsed} {desc}"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=None, miniters=0) as bar:

        def show(done: float, doing: str) -> None:
            if not bar.disable:
                is_new = doing != bar.desc
                bar.update(min(done, 1.0) - bar.n)
                bar.set_description_str(doing, refresh=is_new)

        yield show
