"""Finding the user's project, and a module of theirs that a flag names."""

import importlib
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType

from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import one_line


def project_root() -> Path:
    """The nearest folder with a pyproject.toml, so that a run from a subfolder resumes the same batch."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "pyproject.toml").is_file():
            return folder
    return here


def split_reference(reference: str, usage: str) -> tuple[str, str]:
    """The two halves of `module:name`."""
    module_name, _, name = reference.partition(":")
    if not name or not re.fullmatch(r"\w+(\.\w+)*", module_name) or module_name.endswith(".py"):
        raise Refusal(f"{usage}, not {reference!r}.")
    return module_name, name


def import_users_module(name: str, role: str) -> ModuleType:
    """Import a module from the user's project. `role` says what it is for, in a refusal."""
    for folder in map(str, (Path.cwd(), project_root())):
        if folder not in sys.path:
            sys.path.append(folder)

    try:
        return importlib.import_module(name)
    except Refusal:
        raise
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {one_line(str(error))}"
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        if own:
            cause += f", at {own[0].filename}:{own[0].lineno}"
        fix = "It must import from the working folder or the project's."
        raise Refusal(f"Cannot import the {role}'s module {name} ({cause}). {fix}") from None


def refuse_optimized_python() -> None:
    """Refuse to run under -O.

    Gates are made of asserts and docstrings, which Python leaves out under -O.
    """
    if sys.flags.optimize:
        raise Refusal("Python's -O switches off the asserts of every gate. Run without it, and unset PYTHONOPTIMIZE.")
