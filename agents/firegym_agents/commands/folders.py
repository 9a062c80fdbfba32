"""Output folders. A new job never writes over an old one's."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

_RUNS = Path("runs")
LOCK_FILE = "train.lock"


def _new_folder(wanted: Path | None, kind: str) -> Path:
    """Create `wanted`, which may exist only if empty, or else the first free runs/<kind>-<n>."""
    if wanted is not None:
        wanted.mkdir(parents=True, exist_ok=True)
        if any(wanted.iterdir()):
            raise ValueError(f"{wanted} is not empty, and nothing is overwritten: choose another folder")
        return wanted
    _RUNS.mkdir(exist_ok=True)
    for number in count(1):
        folder = _RUNS / f"{kind}-{number}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


@contextmanager
def job_folder(wanted: Path | None, kind: str) -> Iterator[Path]:
    """A new folder that is known to take files. If the job writes none, the folders made for it are removed."""
    path = wanted or _RUNS
    made = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        folder = _new_folder(wanted, kind)
        if wanted is None:
            made.insert(0, folder)
        try:
            with tempfile.TemporaryFile(dir=folder) as probe:
                probe.write(b"probe")
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(folder)) from error
        yield folder
    finally:
        for empty in made:
            with suppress(OSError):
                empty.rmdir()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other jobs out of a run's folder. The system frees the lock when the process ends, even if it is killed."""
    import filelock

    path = folder / LOCK_FILE
    lock = filelock.FileLock(path, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise ValueError(f"another process is training in {folder}") from None
    try:
        yield
    finally:
        lock.release()
        # Beside a run the file stays: two jobs could otherwise lock the removed file and a new one.
        if list(folder.iterdir()) == [path]:
            path.unlink()
