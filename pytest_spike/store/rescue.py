"""Rows that the ledger could not take, kept in another file until a later run can put them where they belong."""

import contextlib
import os
import tempfile
from pathlib import Path
from typing import BinaryIO

from pytest_spike.core.text import digest
from pytest_spike.store.paths import BatchPaths, replace_file


def _places(paths: BatchPaths) -> list[Path]:
    """Where such rows may be kept: beside the ledger, and on what may be another disk."""
    places = [paths.folder / "ledger.unwritten"]
    with contextlib.suppress(OSError):  # no temporary folder can be written
        places.append(Path(tempfile.gettempdir(), f"pytest-spike-{digest(str(paths.ledger.resolve()))[:24]}.unwritten"))
    return places


def keep(paths: BatchPaths, offset: int, content: bytes) -> Path | None:
    """Keep what should follow the ledger's first `offset` bytes. Returns where, if anywhere would take it."""
    for place in _places(paths):
        with contextlib.suppress(OSError):
            replace_file(place, b"%d\n%b" % (offset, content), durable=True)
            return place
    return None


def discard(paths: BatchPaths) -> None:
    for place in _places(paths):
        with contextlib.suppress(OSError):
            place.unlink()


def restore(paths: BatchPaths, ledger: BinaryIO) -> None:
    """Append what was kept, less any part that the ledger has by now. So a crash in here does no harm."""
    for place in _places(paths):
        if not place.is_file() or place.stat().st_uid != os.fstat(ledger.fileno()).st_uid:
            continue
        offset, _, content = place.read_bytes().partition(b"\n")
        if offset.isdigit() and int(offset) <= ledger.seek(0, os.SEEK_END):
            ledger.seek(int(offset))
            written = ledger.read()
            rest = b""
            if content.startswith(written):
                rest = content[len(written) :]
            while rest:
                rest = rest[ledger.write(rest) :]
            os.fsync(ledger.fileno())
    discard(paths)
