"""A TensorBoard log. `SummaryWriter` writes in a thread, which on a full disk dies with a traceback of its own and can
leave the caller waiting for it. This one writes in the caller's.
"""

import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog  # type: ignore[import-untyped]
from tensorboard.compat.proto.summary_pb2 import Summary  # type: ignore[import-untyped]
from tensorboard.summary.writer.record_writer import RecordWriter  # type: ignore[import-untyped]


class Board:
    """Hides what earlier logs in `folder` hold from `first_step` on."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self.path = folder / f"events.out.tfevents.{time.time():.6f}"  # logs are read in the order of their names
        self._opening: list[dict[str, Any]] = [
            {"file_version": "brain.Event:2"},
            {"step": first_step, "session_log": SessionLog(status=SessionLog.START)},
        ]

    def log(self, step: int, figures: dict[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=float(figure)) for name, figure in figures.items()]
        try:
            with self.path.open("ab") as file:
                for fields in (*self._opening, {"step": step, "summary": Summary(value=values)}):
                    RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from error
        self._opening = []
