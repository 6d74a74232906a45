"""Briefs from a file, and the games that briefs ask to edit."""

import re
from collections.abc import Mapping
from pathlib import Path

from pytest_spike.core.briefs import Brief, brief_of, gist
from pytest_spike.core.errors import Refusal
from pytest_spike.core.package import Files
from pytest_spike.core.text import digest, name_key
from pytest_spike.gates.arguments import read_files
from pytest_spike.system.tables import Row, read_table


def as_name(text: str) -> str:
    """A brief's name has no space or comma, so that --variants can take it."""
    return re.sub(r"[\s,，、]+", "_", text.strip())


def _name_of(row: Row, taken: Mapping[str, str]) -> str:
    """A brief with no name gets one from its text, so that rows can be added or moved."""
    given = as_name(row.values.get("name", ""))
    if name_key(given) in taken:
        raise Refusal(f"{row.place} has the name {given}, as {taken[name_key(given)]} has. Rename one.")
    if given:
        return given
    name = stem = f"b{int(digest(row.values['brief'].split()), 16) % 10**8:08}"
    copies = 1
    while name in taken:
        copies += 1
        name = f"{stem}_{copies}"
    return name


def read_briefs(path: Path) -> dict[str, Brief]:
    briefs = {}
    places: dict[str, str] = {}
    spellings: dict[tuple[str, str], str] = {}  # the first of each tag's value
    for row in read_table(path, ["brief"]):
        name = _name_of(row, places)
        places[name_key(name)] = row.place.removeprefix(f"{path} ")
        try:
            brief = Brief.model_validate(brief_of(row.values))
        except ValueError as error:
            raise Refusal(f"In {row.place}, {error}.") from None
        tags = {tag: spellings.setdefault((tag, name_key(value)), value) for tag, value in brief.tags.items()}
        briefs[name] = with_start(brief.model_copy(update={"name": name, "tags": tags}), path.parent, row.place)
    return briefs


def start_of(brief: Brief) -> Files:
    """The game that a brief asks to edit. It is empty if the brief asks for a new one."""
    if brief.start is None:
        return {}
    return read_files(f"The brief {brief.name}", "start", brief.start, with_hidden=False)


def with_start(brief: Brief, home: Path, place: str) -> Brief:
    """The brief with its `start`, which is relative to `home`, found and summed up."""
    if brief.start is None:
        return brief
    folder = (home / brief.start.expanduser().as_posix().replace("\\", "/")).absolute()
    files = read_files(place, "start", folder, with_hidden=False)
    if not files:
        raise Refusal(f"{place}: the start {folder} is empty. Name the folder of the game to edit.")
    gists = {path: gist(content) for path, content in files.items()}
    return brief.model_copy(update={"start": folder, "start_files": gists})
