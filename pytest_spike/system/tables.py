"""A table as a spreadsheet saves it: CSV with any usual separator and encoding, or JSON Lines."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import one_line, well_formed

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_SEPARATORS = "\t;,|，"
_MOST_MEGABYTES = 20
_MOST_TITLE_ROWS = 20
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how a workbook begins


class Row(NamedTuple):
    """One row that is not empty. `place` names it in a message, and `values` are by their columns, in lower case."""

    place: str
    values: dict[str, str]


def _text_of(path: Path) -> str:
    import charset_normalizer  # only now, since it is slow to import

    try:
        if path.stat().st_size > _MOST_MEGABYTES * 2**20:
            raise Refusal(f"{path} is over {_MOST_MEGABYTES} MB. Split it.")
        content = path.read_bytes()
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}. Name a CSV, TSV or JSON Lines file.") from None
    found = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if found is None or content.startswith(_NOT_TEXT):
        raise Refusal(f"{path} is not a text file. Save or export it as CSV.")
    text = unicodedata.normalize("NFC", str(found)).lstrip("\ufeff").rstrip("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _column(name: str) -> str:
    return " ".join(name.strip(' \t"“”').split()).lower()


def _cells(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row with its number, as a spreadsheet counts them."""
    number = 0
    try:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
        for number, cells in enumerate(reader, 1):
            yield number, [cell.strip() for cell in cells]
    except csv.Error as error:
        fix = 'Put a cell that has a quotation mark inside quotes, and double the mark: "say ""hi""".'
        raise Refusal(f"{path} row {number + 1} cannot be read ({error}). {fix}") from None


def _header(text: str, key: str, path: Path) -> tuple[str, int, list[str]]:
    """The separator, the header's number and its columns. Rows above the one that has `key` are a title."""
    found = []
    for separator in _SEPARATORS:
        rows = csv.reader(io.StringIO(text[:100_000]), delimiter=separator, skipinitialspace=True)
        for number, cells in zip(range(1, _MOST_TITLE_ROWS + 1), rows, strict=False):
            columns = list(map(_column, cells))
            if key in columns:
                found.append((separator, number, columns))
    if not found:
        first_lines = enumerate(text.split("\n")[:_MOST_TITLE_ROWS], 1)
        number, line = max(first_lines, key=lambda each: len(re.findall(f"[^{_SEPARATORS}]+", each[1])))
        shown = f"“{one_line(line, 80)}”" if line else "empty"
        raise Refusal(f"{path} has no column {key}: row {number} is {shown}. Put {key} in its header.")
    # A title may be the very word, so a row with more columns is the likelier header.
    return max(found, key=lambda each: sum(map(bool, each[2])))


def _separated(text: str, key: str, path: Path) -> Iterator[Row]:
    separator, header_number, columns = _header(text, key, path)
    named = [column for column in columns if column]
    for column in named:
        if named.count(column) > 1:
            raise Refusal(f"{path} row {header_number} has the column {column} twice. Rename one.")
    width = columns.index(named[-1]) + 1
    for number, cells in _cells(text, separator, path):
        is_header = list(map(_column, cells)) == columns
        if number <= header_number or is_header or not any(cells):
            continue
        if any(cells[width:]):
            fix = f"Put quotes round a cell that has {separator!r} in it, or name the column."
            raise Refusal(f"{path} row {number} has more cells than the header has columns. {fix}")
        pairs = zip(columns, cells, strict=False)
        yield Row(f"{path} row {number}", {column: cell for column, cell in pairs if column})


def _as_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return ", ".join(map(_as_cell, value))
    if isinstance(value, str):
        return well_formed(value).strip()
    return json.dumps(value)


def _json_lines(text: str, path: Path) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            values = {_column(name): _as_cell(value) for name, value in json.loads(line).items()}
        except (ValueError, AttributeError, RecursionError):
            raise Refusal(f"{path} row {number} is not a JSON object. Write one object on each line.") from None
        yield Row(f"{path} row {number}", values)


def read_table(path: Path, needed: Sequence[str]) -> list[Row]:
    """The rows of a table. Each must have a value in every `needed` column."""
    text = _text_of(path)
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json") or text.lstrip().startswith('{"'):
        rows = list(_json_lines(text, path))
    else:
        rows = list(_separated(text, needed[0], path))
    for row in rows:
        for column in needed:
            if not row.values.get(column):
                raise Refusal(f"{row.place} has no {column}. Give it one, or remove the row.")
    if not rows:
        raise Refusal(f"{path} has no rows. Add one with {' and '.join(needed)}.")
    return rows
