"""Check the text of an ESRI ASCII grid. GDAL reads a word as 0, and shears a grid whose header has the wrong size."""

import re
from collections.abc import Iterator
from pathlib import Path

_HEADER = re.compile(rb"(?:\s*(?:ncols|nrows|[xy]llc\w+|cellsize|d[xy]|nodata_value)\s+\S+)*", re.IGNORECASE)
_IN_NUMBERS = b"0123456789+-.,eE"
_NODATA_WORDS = (b"nan", b"-nan", b"null")
_END_OF_FILE = b"\x1a"  # as DOS programs mark it
_BYTES_AT_ONCE = 2**20


def check_ascii_grid(path: Path, shape: tuple[int, int], rows: int) -> None:
    """Refuse words among the first `rows` rows and, if that is all of them, values beyond those of `shape`."""
    with path.open("rb") as file:
        header = _HEADER.match(file.read(_BYTES_AT_ONCE))
        assert header is not None
        declared = header[0].lower().split()
        allowed = {*_NODATA_WORDS, *declared[1::2]}  # the header may name a word as its nodata
        file.seek(header.end())
        count, wanted = 0, rows * shape[1]
        for values in _values(iter(lambda: file.read(_BYTES_AT_ONCE), b"")):
            if b"".join(values).translate(None, _IN_NUMBERS):
                for at, value in enumerate(values[: wanted - count], count):
                    if value.translate(None, _IN_NUMBERS) and value.lower() not in allowed:
                        raise ValueError(
                            f"{path} has {value[:20].decode(errors='replace')!r} for a number at row {at // shape[1]}, "
                            f"column {at % shape[1]}: write gaps as the header's NODATA_value"
                        )
            count += len(values)
            if count >= wanted and rows < shape[0]:
                return
            if count > wanted:
                raise ValueError(f"{path} holds more values than the {shape[0]}×{shape[1]} that its header states")
    if count < wanted:
        raise ValueError(f"{path} is truncated: it holds {count:,} of the {shape[0]}×{shape[1]} values in its header")


def _values(pieces: Iterator[bytes]) -> Iterator[list[bytes]]:
    """Split pieces of text at white space. Rows may be wrapped anywhere, so lines mean nothing."""
    unfinished = b""
    for piece in pieces:
        values = (unfinished + piece.replace(_END_OF_FILE, b" ")).split()
        ends_in_value = not piece[-1:].isspace() and values and len(values[-1]) < _BYTES_AT_ONCE
        unfinished = values.pop() if ends_in_value else b""
        yield values
    yield unfinished.split()
