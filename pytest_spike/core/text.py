"""Small helpers for text that people read and text that nobody has vetted."""

import difflib
import functools
import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or break XML."""
    if text.isprintable():
        return text
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, limit: int = 600) -> str:
    """The text as one printable line of at most `limit` characters."""
    line = printable(" ".join(text.split()))
    if len(line) <= limit:
        return line
    return line[: limit - 1] + "…"


def well_formed(text: str) -> str:
    """Join surrogate pairs that arrived in halves, and replace lone ones, so that the text encodes."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        pattern = re.escape(secret)
        if len(secret) <= 7:  # a placeholder key such as "x" must not eat the letters of other words
            pattern = rf"\b{pattern}\b"
        text = re.sub(pattern, "[key]", text)
    return text


def storable(value: Any, secrets: list[str]) -> Any:
    """JSON-like data with no secret in it, and no text that cannot be encoded."""
    if isinstance(value, str):
        return redact(well_formed(value), secrets)
    if isinstance(value, Mapping):
        return {storable(name, secrets): storable(part, secrets) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [storable(part, secrets) for part in value]
    return value


def digest(*parts: object) -> str:
    """SHA-256 over an unambiguous encoding of the parts."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def nearest(word: str, choices: Iterable[str]) -> str:
    """The end of an "unknown name" message: the closest valid choice, or all of them."""
    by_case = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), by_case, n=1, cutoff=0.5)
    if close:
        return f"did you mean {by_case[close[0]]}?"
    return f"choose from {', '.join(by_case.values())}"


def _place(keys: Iterable[int | str]) -> str:
    """A path into some data, such as `items[0].name`."""
    place = ""
    for key in keys:
        if isinstance(key, int):
            place += f"[{key}]"
        else:
            place += f".{key}"
    return place.lstrip(".")


def problems(error: ValidationError) -> list[str]:
    """One short line for each thing that pydantic refused."""
    lines = []
    for found in error.errors():
        message = found["msg"].removeprefix("Value error, ")
        maybe_a_key = isinstance(found["input"], str) and re.fullmatch(r"sk-\S+|[!-~]{20,}", found["input"])
        if found["type"] != "missing" and isinstance(found["input"], str | int | float | None) and not maybe_a_key:
            message += f", not {one_line(repr(found['input']), 60)}"
        place = _place(found["loc"])
        if place:
            message = f"{place}: {message}"
        lines.append(message)
    return lines


@functools.lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What names have in common if they differ only by letter case, spaces or Unicode form."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def count(number: int, noun: str) -> str:
    """A number with its noun, such as "1 cell" or "2 cells"."""
    if number == 1:
        return f"{number:,} {noun}"
    return f"{number:,} {noun}s"


def marked(text: str, source: str) -> str:
    """The text, with a mark if its results are scripted or synthetic."""
    if source == "real":
        return text
    return f"{text} ({source})"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
