"""The template of a run that does not name one: an existing batch keeps its own."""

import contextlib
import json
from pathlib import Path
from typing import Any

from pytest_spike.core.config import BatchConfig, Settings
from pytest_spike.ledger.paths import BatchPaths


def _first_row(path: Path) -> dict[str, Any] | None:
    """Whatever is wrong with the file is found, and told, when the whole of it is read."""
    with contextlib.suppress(OSError, ValueError), path.open("rb") as file:
        row = json.loads(file.readline())
        return row if isinstance(row, dict) else None
    return None


def of_ledger(ledger: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError, LookupError), ledger.open("rb") as file:
        runs = [line for line in file if b'"type":"run"' in line[:400]]
        return str(json.loads(runs[-1])["config"]["template"])
    return None


def chosen(config: BatchConfig, settings: Settings, paths: BatchPaths) -> str:
    if "template" in config.model_fields_set:
        return config.template
    own = of_ledger(paths.ledger)
    if own:
        return own
    if not (paths.records.is_file() and paths.records.stat().st_size):
        return settings.experiment.template
    surface = (_first_row(paths.records) or {}).get("surface") or config.template
    return str(surface).partition("/")[0]
