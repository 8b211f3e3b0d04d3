"""The child process's program: `python worker.py FOLDER` does the job that is in FOLDER.

The folder is private to this user and this job, so the pickles in it are our own.
"""

import json
import pickle
import sys
from pathlib import Path

from shapecore.errors import ShapeCoreError

JOB, PROGRESS, OUTCOME, LOG = "job.pickle", "progress.jsonl", "outcome.pickle", "log.txt"


def do_job(folder: Path) -> None:
    def progress(done: float, doing: str) -> None:
        # Blender removes the folder when it ends, so this raises rather than let us outlive it.
        with (folder / PROGRESS).open("a") as file:
            print(json.dumps([float(done), doing]), file=file)

    with (folder / JOB).open("rb") as job:
        work, keep = pickle.load(job)
    result = refusal = None
    try:
        result = work(progress=progress)
    except ShapeCoreError as problem:
        refusal = problem
    with (folder / OUTCOME).open("wb") as outcome:
        pickle.dump((result, keep, refusal), outcome, pickle.HIGHEST_PROTOCOL)


if __name__ == "__main__":
    do_job(Path(sys.argv[1]))
