"""`--models` for `--spike-models`, and so on. The short names are never registered, so they can clash with nothing."""

from pathlib import Path

import pytest

from pytest_spike.flags import FLAGS, SHORT
from pytest_spike.plugin import compat

FLAGS_OF_FILES = ("briefs", "prompts", "libraries")
TYPED = pytest.StashKey[list[str]]()  # the arguments before their short names were expanded


def values_of(flag: str, args: list[str]) -> list[str]:
    """The separate words that follow a flag, under either of its names."""
    found = []
    taking = False
    for word in args:
        if word.startswith("-"):
            taking = word in (f"--{flag}", f"--spike-{flag}") and "metavar" in FLAGS[flag]
        elif taking:
            found.append(word)
            taking = "nargs" in FLAGS[flag]
    return found


def is_path(word: str) -> bool:
    """Whether an argument names a file or folder that exists, perhaps with a `::test` after it."""
    try:
        return Path(word.partition("::")[0]).exists()
    except OSError:
        return False


def hide_values(paths: list[str], args: list[str]) -> None:
    """Take the flags' values out of `paths`.

    pytest has taken the flags' values for test paths, and would then not load the conftests of
    `testpaths`.
    """
    if SHORT.keys().isdisjoint(args):
        return

    values: set[str] = set()
    for flag in FLAGS:
        values.update(word for word in values_of(flag, args) if flag in FLAGS_OF_FILES or not is_path(word))
    paths[:] = [word for word in paths if word not in values]


def expand(parser: pytest.Parser, args: list[str]) -> None:
    """Once every plugin and conftest has its options in, give ours the short names that are left."""
    taken = compat.option_names(parser)
    for index, word in enumerate(args):
        if word == "--":
            break
        flag, equals, value = word.partition("=")
        if flag in SHORT and flag not in taken:
            args[index] = SHORT[flag] + equals + value
