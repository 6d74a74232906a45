"""The arguments of a `Template`, checked, and the files that they name."""

import re
from collections.abc import Mapping
from pathlib import Path

from pytest_spike.core.errors import Refusal
from pytest_spike.core.folders import read_folder
from pytest_spike.core.package import Files, path_problem
from pytest_spike.templates.own.declaration import Place, Template

_NAME = re.compile(r"[^\s,，、]+")
_MOST_SCAFFOLD_MB = 50
_WINDOW_SIDES, _FRAME_RATES = range(100, 4097), range(1, 241)


def mistake(declared: Template, text: str) -> Refusal:
    return Refusal(f"{declared.place}: {text}")


def _is_text(value: object, pattern: re.Pattern[str] | str) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(pattern, value))


def check_arguments(declared: Template) -> None:
    briefs, window = declared.briefs, declared.window
    if not _is_text(declared.name, r"\w[\w .-]{0,60}"):
        raise mistake(declared, f"the name {declared.name!r} may hold only letters, digits, '.', '-' and spaces.")
    if not declared.gates and declared.base is None:
        raise mistake(
            declared, f"the template {declared.name} has no gate and no base. Add a gate, or base='any-game'."
        )
    if not isinstance(declared.base, Template | str | None):
        raise mistake(declared, f"base is a Template or a template's name, not {declared.base!r}.")
    if briefs is not None:
        pairs = briefs.items() if isinstance(briefs, Mapping) else []
        if not pairs or not all(_is_text(name, _NAME) and isinstance(text, str) for name, text in pairs):
            raise mistake(declared, 'briefs maps names without spaces or commas to sentences: {"plain": "A walker."}')
        if len({name.casefold() for name in briefs}) < len(briefs):
            raise mistake(declared, "two briefs have the same name, letter case aside. Rename one.")
    sides = window if isinstance(window, tuple | list) else ()
    if window is not None and not (
        len(sides) == 2 and all(type(side) is int and side in _WINDOW_SIDES for side in sides)
    ):
        raise mistake(declared, f"window is (width, height), each from 100 to 4096, not {window!r}.")
    if declared.fps is not None and declared.fps not in _FRAME_RATES:
        raise mistake(declared, f"fps is a whole number from 1 to 240, not {declared.fps!r}.")


def _path(declared: Template, argument: str, given: Place) -> Path:
    if not isinstance(given, str | Path) or len(str(given)) > 200 or "\n" in str(given):
        raise mistake(declared, f"{argument} is a path, relative to this file, and not the text itself.")
    return declared.folder / given


def prompt_of(declared: Template, given: Place) -> str:
    path = _path(declared, "prompt", given)
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise mistake(
            declared, f"cannot read the prompt {path}: {error.strerror}. It is relative to this file."
        ) from None
    except UnicodeDecodeError:
        raise mistake(declared, f"the prompt {path} is not UTF-8. Save it as UTF-8.") from None
    if not text.strip():
        raise mistake(declared, f"the prompt {path} is empty. Say there what the model must build.")
    return text


def folder_of(declared: Template, argument: str, given: Place) -> Files:
    folder = _path(declared, argument, given)
    if not folder.is_dir():
        raise mistake(declared, f"the {argument} {folder} is not a folder. It is relative to this file.")
    found = read_folder(folder, _MOST_SCAFFOLD_MB * 2**20, most_files=2000)
    if found.is_cut:
        raise mistake(declared, f"the {argument} {folder} is over {_MOST_SCAFFOLD_MB} MB or 2,000 files. Trim it.")
    if found.left_out:
        raise mistake(declared, f"{found.left_out[0]} in the {argument} is a link to elsewhere. Copy the file in.")
    for problem in filter(None, map(path_problem, found.files)):
        raise mistake(declared, f"in the {argument}, {problem}.")
    return found.files
