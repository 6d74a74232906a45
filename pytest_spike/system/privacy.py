"""Keeps keys, the computer's name and its paths out of what is stored and shown."""

import os
import re
import socket
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pytest_spike.core.text import digest, redact, storable
from pytest_spike.system.importing import project_root

SECRET_WORDS = ("KEY", "TOKEN", "SECRET", "PASSWORD")  # in the name of an environment variable
_SHORTEST_KEY = 8  # a shorter one is a local server's placeholder, and may be a word of a game
_SHORTEST_UNANNOUNCED = 12  # of a variable that only its name makes suspect

_SECRET_NAME = re.compile(r"(key|token|secret|passw(or)?d|authorization|credentials?)(?![a-z])", re.I)
_NAMES_A_PLACE = re.compile(r"[_-](file|path|dir|env|name)$", re.I)
_VALUE = r"""[\\"']*(?:(?:Bearer|Basic) +|\w+=(?=\w))?(?P<key>[^\s\\"'&;|$`<>()\[\]{},]+)"""
_NAMED_VALUES = (
    re.compile(rf"""(?<![\w-])(?=(?P<name>[\w-]+)[\\"']*[=:] *{_VALUE})"""),  # KEY=..., and headers
    re.compile(rf"(?<![\w-])(?P<name>--?[\w-]+) +(?!-){_VALUE}"),  # --api-key ...
)
_BARE_KEYS = (
    re.compile(r"(?<![\w-])((?:sk|xai|gsk|hf|ghp|nvapi)[-_][\w-]{12,}|AIza[\w-]{20,})"),
    re.compile(r"://[^\s/:@]*:([^\s/@$]+)@"),  # a password in an address
    re.compile(r"""(?:^|[\s="'])((?=[\w.-]*\d)[\w.-]*[A-Za-z0-9]{24,}[\w.-]*)(?![^\s"'])"""),  # long and random
)
_PATH = re.compile(r"""(?<![\w.>~/$})*<-])(?<!:(?=//))(/[^\s/"'`:;,<>|()\\]+(?:/[^\s/"'`:;,<>|()\\]+)+)""")
_COMMON_FOLDERS = ("/dev", "/bin", "/usr/bin")  # the same on every machine


def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _NAMES_A_PLACE.search(name)


def _may_be_a_key(value: str) -> bool:
    if len(value) < _SHORTEST_KEY or value.startswith(("/", "~", "./")):
        return False
    return not re.fullmatch(r"[a-z_]+=", value)


def keys_in_environment(environ: Mapping[str, str], key_names: Iterable[str] = ()) -> list[str]:
    """The values of the variables in `key_names`, and of those that are named like secrets."""
    keys = [environ.get(name, "").strip() for name in key_names]
    for name, value in environ.items():
        is_suspect = name.upper().endswith(SECRET_WORDS) or (_is_secret_name(name) and re.search(r"\d", value))
        if is_suspect and len(value) >= _SHORTEST_UNANNOUNCED:
            keys.append(value.strip())
    return list(filter(_may_be_a_key, keys))


def keys_in_text(text: str) -> list[str]:
    """What is typed as a key in a command or an address."""
    keys = []
    for pattern in _NAMED_VALUES:
        for found in pattern.finditer(text):
            if _is_secret_name(found["name"]):
                keys.append(found["key"])
    for pattern in _BARE_KEYS:
        keys += pattern.findall(text)
    return list(filter(_may_be_a_key, keys))


def keys_in_data(value: Any, name: str = "") -> Iterator[str]:
    """The keys among a request's parameters."""
    if isinstance(value, Mapping):
        for inner_name, inner in value.items():
            yield from keys_in_data(inner, str(inner_name))
    elif isinstance(value, list):
        for inner in value:
            yield from keys_in_data(inner, name)
    elif isinstance(value, str):
        yield from keys_in_text(value)
        if _is_secret_name(name) and _may_be_a_key(value) and "cache" not in name:
            yield value


def without_keys(data: Any) -> Any:
    """A command or some parameters, with each key that is typed in them blanked."""
    return storable(data, [*keys_in_data(data), *keys_in_environment(os.environ)])


def _anonymous(path: str) -> str:
    folder, _, name = path.rpartition("/")
    if folder in _COMMON_FOLDERS:
        return path
    return f"<folder-{digest(folder)[:6]}>/{name}"


def without_paths(command: str) -> str:
    """A command that names no folder, yet differs from one that names another."""
    return _PATH.sub(lambda found: _anonymous(found[1]), command)


def _places() -> dict[str, str]:
    """The folders that a placeholder stands for, the innermost first."""
    places = {
        "<project>": str(project_root()),
        "<python>": sys.prefix,
        "<home>": os.path.expanduser("~"),  # noqa: PTH111  (Path.home() raises for a user who has none)
        "<temp>": tempfile.gettempdir(),
    }
    telling = [(name, path) for name, path in places.items() if path not in ("/", "/usr", "~")]
    return dict(sorted(telling, key=lambda place: -len(place[1])))


def with_local_paths(text: str) -> str:
    """Put this machine's folders back in place of their placeholders."""
    for placeholder, path in _places().items():
        text = text.replace(placeholder, path)
    return text


def _anonymous_if_here(found: re.Match[str]) -> str:
    """Hide a path that is on this machine.

    Other text with slashes, such as a path in a game, is left alone.
    """
    top = Path(*Path(found[1]).parts[:3])
    if os.path.lexists(top):
        return _anonymous(found[1])
    return found[0]


class Privacy:
    """Makes text fit to be stored and forwarded. `keys` are those that are known besides the environment's."""

    def __init__(self, keys: Iterable[str] = ()) -> None:
        self.keys = sorted({*keys, *keys_in_environment(os.environ)}, key=len, reverse=True)
        self._names = {path: placeholder for placeholder, path in _places().items()}
        if socket.gethostname() not in ("", "localhost"):
            self._names[socket.gethostname()] = "<computer>"
        any_name = "|".join(map(re.escape, self._names))
        self._named = re.compile(rf"(?<![\w>-])({any_name})(?![\w-])")

    def hide(self, text: str) -> str:
        """The text with keys, the computer's name and its paths replaced by placeholders."""
        text = redact(storable(text, []), self.keys)
        text = self._named.sub(lambda found: self._names[found[1]], text)
        return _PATH.sub(_anonymous_if_here, text)

    def hide_in(self, data: Any) -> Any:
        """Apply `hide` to each text in JSON-like data."""
        if isinstance(data, str):
            return self.hide(data)
        if isinstance(data, Mapping):
            return {name: self.hide_in(part) for name, part in data.items()}
        if isinstance(data, list | tuple):
            return [self.hide_in(part) for part in data]
        return data
