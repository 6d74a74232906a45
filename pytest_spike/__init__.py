"""Find the cheapest model that reliably builds a game that works."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["BatchConfig", "Game", "RunRecord", "SpikeError", "Template", "run_matrix"]

if TYPE_CHECKING:
    from pytest_spike.api import BatchConfig, RunRecord, SpikeError, run_matrix
    from pytest_spike.gates.game import Game
    from pytest_spike.gates.template import Template

_HOMES = {"Game": "gates.game", "Template": "gates.template"}


def __getattr__(name: str) -> object:
    # pytest imports this package in every project, so the heavy imports wait until a name is used.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)
