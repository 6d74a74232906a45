"""Finding the games in a folder, by a layout such as `{brief}/{model}`."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_spike.core.errors import Refusal
from pytest_spike.system.folders import LITTER

_PART = re.compile(r"\{([^{}]*)\}|(\*)")
_PAGES = (".html", ".htm")
_NO_GAMES = ("node_modules", "__MACOSX", *LITTER)


class FoundGame(NamedTuple):
    """A folder with an index.html, or one page. `words` are what the layout's names stand for."""

    path: Path
    words: dict[str, str]


def _is_page(path: Path) -> bool:
    return path.suffix.lower() in _PAGES and path.is_file()


def _is_game(path: Path) -> bool:
    return _is_page(path) or (path / "index.html").is_file()


def _in_order(path: Path) -> list[str]:
    """So that run10 follows run9."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]


def _listed(folder: Path) -> list[Path]:
    return sorted(
        (each for each in folder.iterdir() if each.name[0] != "." and each.name not in _NO_GAMES), key=_in_order
    )


class Layout:
    """Each level of it is a pattern for a name. `misfits` are what it has passed over."""

    def __init__(self, text: str) -> None:
        self.misfits: list[Path] = []
        plain = re.sub(r"(/index)?\.html?$", "", text.strip().replace("\\", "/").removeprefix("./").strip("/"))
        self.names = [name.strip().lower() for name, star in _PART.findall(plain) if not star]
        if not plain or re.search(r"[{}]", _PART.sub("", plain)) or not all(self.names) or ".." in plain.split("/"):
            raise Refusal(f"{text!r} is no layout. Write one like '{{brief}}/{{model}}'.")
        for name in self.names:
            if self.names.count(name) > 1:
                raise Refusal(f"The layout has {{{name}}} twice. Put * in place of one.")
            meant = difflib.get_close_matches(name, {"model", "brief"}.difference(self.names), 1, 0.8)
            if meant:
                raise Refusal(
                    f"The layout has {{{name}}} but no {{{meant[0]}}}. Correct it, or name the tag otherwise."
                )
        self._levels = [self._pattern(level) for level in plain.split("/")]

    def _pattern(self, level: str) -> re.Pattern[str]:
        texts = _PART.split(level)[::3]
        holes = [".*" if star else "(.+?)" for _, star in _PART.findall(level)]
        return re.compile("".join(re.escape(text) + hole for text, hole in zip(texts, [*holes, ""], strict=True)), re.S)

    def games_in(self, folder: Path, depth: int = 0, values: tuple[str, ...] = ()) -> Iterator[FoundGame]:
        is_last = depth == len(self._levels) - 1
        for path in _listed(folder):
            found = self._levels[depth].fullmatch(path.stem if _is_page(path) else path.name)
            if not found or path.is_symlink() or not (path.is_dir() or (is_last and _is_page(path))):
                self.misfits.append(path)
            elif is_last:
                words = dict(zip(self.names, values + found.groups(), strict=True))
                yield from (FoundGame(game, words) for game in self._repeats_in(path))
            elif _is_game(path) and not any(map(_is_game, filter(Path.is_dir, _listed(path)))):
                self.misfits.append(path)  # a game, but too near the top
            else:
                yield from self.games_in(path, depth + 1, values + found.groups())

    def _repeats_in(self, path: Path) -> list[Path]:
        """The game that is here, or else those further down."""
        if _is_game(path):
            return [path]
        if not path.is_dir() or path.is_symlink() or not any(map(_is_page, path.rglob("*"))):
            self.misfits.append(path)
            return []
        inside = _listed(path)
        pages = [each for each in inside if _is_page(each) and not each.is_symlink()]
        return pages + [game for each in inside if each.is_dir() for game in self._repeats_in(each)]
