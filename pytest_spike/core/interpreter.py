"""Gates are made of asserts and docstrings, which Python leaves out under -O. So no game is judged under it."""

import os
import sys

from pytest_spike.core.errors import Refusal


def unoptimized_environment() -> dict[str, str]:
    """The environment for a Python process of ours."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONOPTIMIZE"}


def refuse_optimized_python() -> None:
    """For the caller's own process, which cannot be started again."""
    if sys.flags.optimize:
        raise Refusal("Python's -O switches off the asserts of every gate. Run without it, and unset PYTHONOPTIMIZE.")
