"""People's ratings of a batch's games. They have a file of their own, so that they can be added while a batch runs."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, NamedTuple

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from pytest_spike.core.errors import Refusal
from pytest_spike.store.paths import BatchPaths, shown

LONGEST_NAME = 80
LONGEST_NOTE = 2000


class Rating(BaseModel):
    """One person's answer on one game. With `works` as None, it takes their last answer back."""

    run_id: str
    version_id: str | None
    by: Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
    works: bool | None
    stars: Annotated[int, Field(ge=1, le=5)] | None = None
    note: Annotated[str, Field(max_length=LONGEST_NOTE)] = ""
    table: str | None = None  # the hash of the table that it was added from
    ts: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Read(NamedTuple):
    """A batch's ratings, oldest first, and the lines that could not be read."""

    ratings: list[Rating]
    problems: list[str]


def read(paths: BatchPaths) -> Read:
    found = Read([], [])
    if not paths.ratings.is_file():
        return found
    for number, line in enumerate(paths.ratings.read_text("utf-8-sig", "replace").split("\n"), 1):
        try:
            found.ratings.append(Rating.model_validate_json(line))
        except ValidationError:
            if line.strip().endswith("}"):  # else it is empty, or is still being written, or a crash tore it
                found.problems.append(f"{shown(paths.ratings)} line {number} is not a rating, and is not counted")
    return found


def append(paths: BatchPaths, ratings: Sequence[Rating]) -> None:
    """Add ratings. They are on disk when it returns."""
    lines = "".join(f"{rating.model_dump_json()}\n" for rating in ratings).encode()
    try:
        paths.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(paths.folder / ".ratings.lock"), paths.ratings.open("a+b") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            is_torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" + lines if is_torn else lines)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        fix = "Free some disk or make it writable."
        raise Refusal(f"Cannot write {shown(paths.ratings)}: {error.strerror}. {fix}") from None
