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
    return text if text.isprintable() else _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, limit: int = 600) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def well_formed(text: str) -> str:
    """Join surrogate pairs that arrived in halves, and replace lone ones, so that the text encodes."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # A placeholder key such as "x" must not eat the letters of other words.
        text = re.sub(re.escape(secret) if len(secret) > 7 else rf"\b{re.escape(secret)}\b", "[key]", text)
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
    return f"did you mean {by_case[close[0]]}?" if close else f"choose from {', '.join(by_case.values())}"


def problems(error: ValidationError) -> list[str]:
    """One short line for each thing that pydantic refused."""
    lines = []
    for found in error.errors():
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in found["loc"]).lstrip(".")
        message = found["msg"].removeprefix("Value error, ")
        maybe_a_key = isinstance(found["input"], str) and re.fullmatch(r"sk-\S+|[!-~]{20,}", found["input"])
        if found["type"] != "missing" and isinstance(found["input"], str | int | float | None) and not maybe_a_key:
            message += f", not {one_line(repr(found['input']), 60)}"
        lines.append(f"{place}: {message}" if place else message)
    return lines


@functools.lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What names have in common if they differ only by letter case, spaces or Unicode form."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def marked(text: str, source: str) -> str:
    """What is scripted or synthetic says so."""
    return text if source == "real" else f"{text} ({source})"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
