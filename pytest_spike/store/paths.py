"""Where a batch keeps its files, and how one is replaced safely."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True)
class BatchPaths:
    """Every path of a batch follows from that of its records file."""

    records: Path

    @cached_property
    def batch_id(self) -> str:
        return self.records.stem

    @cached_property
    def folder(self) -> Path:
        return self.records.parent / "runs" / self.batch_id

    @property
    def ledger(self) -> Path:
        return self.folder / "ledger.jsonl"

    @property
    def ratings(self) -> Path:
        return self.folder / "ratings.jsonl"

    @property
    def games(self) -> Path:
        return self.folder / "games"

    @property
    def feed(self) -> Path:
        return self.folder / "feed"

    def evidence(self, run_id: str) -> str:
        """A cell's folder, as its record names it."""
        return f"runs/{self.batch_id}/cells/{run_id}"

    def cell(self, run_id: str) -> Path:
        return self.folder.joinpath("cells", as_file_name(run_id))


def as_file_name(text: str) -> str:
    """A name that is UTF-8 on disk, also under an ASCII locale."""
    return os.fsdecode(text.encode())


def shown(path: Path) -> str:
    """A path as users see it: relative to the working folder, if it is inside it."""
    return str(path).removeprefix(f"{Path.cwd()}{os.sep}")


def replace_file(path: Path, content: bytes, *, durable: bool = False) -> None:
    """Write a file so that a reader, or a crash, sees the old one or the new one and never a part."""
    scratch = path.with_name(f".{path.name}.new")
    try:
        with scratch.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
