"""Find the cheapest model that reliably builds a game that works."""

from typing import TYPE_CHECKING

__all__ = ["BatchConfig", "RunRecord", "SpikeError", "run_matrix"]

if TYPE_CHECKING:
    from pytest_spike.api import BatchConfig, RunRecord, SpikeError, run_matrix


def __getattr__(name: str) -> object:
    # pytest imports this package in every project, so the heavy imports wait until a name is used.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pytest_spike import api

    return getattr(api, name)
