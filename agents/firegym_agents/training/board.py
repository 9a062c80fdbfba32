"""A TensorBoard log that reports a full disk to its caller, and to no one else."""

import threading
import time
from contextlib import suppress
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

LOG_FILES = "events.out.tfevents.*"


class Board:
    """Hides what earlier logs in `folder` hold from `first_step` on."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._folder, self._first_step = folder, first_step
        self._writer: SummaryWriter | None = None
        self._excepthook, threading.excepthook = threading.excepthook, self._on_thread_error

    def log(self, step: int, figures: dict[str, float]) -> None:
        try:
            self._writer = self._writer or self._open()
            for name, figure in figures.items():
                self._writer.add_scalar(name, figure, step)
            self._writer.flush()  # so that no checkpoint is ahead of the log
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._folder / LOG_FILES)) from error

    def close(self) -> None:
        with suppress(OSError):  # `log` has flushed, and has raised this already
            if self._writer:
                self._writer.close()
        threading.excepthook = self._excepthook

    def _open(self) -> SummaryWriter:
        # Logs are read in the order of their names, which tell the time in whole seconds.
        if any(self._folder.glob(LOG_FILES.replace("*", f"{int(time.time())}.*"))):
            time.sleep(1 - time.time() % 1)
        return SummaryWriter(self._folder, purge_step=self._first_step)

    def _on_thread_error(self, failure: threading.ExceptHookArgs) -> None:
        """The writer's thread hands its error to `log`, and would also print it with a traceback."""
        if not (isinstance(failure.exc_value, OSError) and type(failure.thread).__module__.startswith("tensorboard.")):
            self._excepthook(failure)
