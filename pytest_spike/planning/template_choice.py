"""The template of a run that does not name one: an existing batch keeps its own."""

import contextlib
import json
from pathlib import Path
from typing import Any

from pytest_spike.core.config import BatchConfig, Settings
from pytest_spike.ledger.paths import BatchPaths
from pytest_spike.ledger.rows import RunRow


def _first_row(path: Path) -> dict[str, Any] | None:
    """Whatever is wrong with the file is found, and told, when the whole of it is read."""
    with contextlib.suppress(OSError, ValueError), path.open("rb") as file:
        row = json.loads(file.readline())
        return row if isinstance(row, dict) else None
    return None


def runs_of(ledger: Path) -> list[RunRow]:
    with contextlib.suppress(OSError, ValueError), ledger.open("rb") as file:
        return [RunRow.model_validate_json(line) for line in file if b'"type":"run"' in line[:400]]
    return []


def of_runs(runs: list[RunRow]) -> str | None:
    if not runs:
        return None
    return _as_named_today(runs[-1].config["template"])


def _as_named_today(stored: str) -> str:
    return "business-sim@1" if stored == "business-sim" else stored


def chosen(config: BatchConfig, settings: Settings, paths: BatchPaths, runs: list[RunRow]) -> str:
    own = of_runs(runs)
    surface = (_first_row(paths.records) or {}).get("surface")
    if not own and surface:
        own = _as_named_today(str(surface).partition("/")[0])
    is_first_edition = own == "business-sim@1" and config.template == "business-sim"
    if "template" in config.model_fields_set and not is_first_edition:
        return config.template
    return own or settings.experiment.template
