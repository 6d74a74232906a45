"""`spike status`: how far a batch has got, and whether it is alive."""

import contextlib
import json
from argparse import Namespace
from dataclasses import asdict

from pytest_spike.analysis.cells import StoredBatch
from pytest_spike.analysis.progress import progress
from pytest_spike.analysis.summary import experiment_of
from pytest_spike.cli import stored
from pytest_spike.core.config import Experiment
from pytest_spike.core.errors import Refusal
from pytest_spike.core.money import Currency
from pytest_spike.core.text import duration, one_line
from pytest_spike.experiment import settings
from pytest_spike.store.store import holder
from pytest_spike.system.importing import project_root
from pytest_spike.system.privacy import with_local_paths, without_keys


def _condition(batch: StoredBatch, who: str | None) -> str:
    if who:
        return "alive"
    if batch.state.ended:
        return "done"
    return "dead"


def _print_status(batch: StoredBatch, currency: Currency, *, as_json: bool) -> None:
    state = batch.state
    name = batch.paths.batch_id
    who = holder(batch.paths)
    condition = _condition(batch, who)
    seen = progress(batch.paths, state, alive=bool(who))
    again = None
    if who:
        again = seen.seconds_left * 1.1
    stops = [row.reason for row in state.stops]

    if as_json:
        facts = {"batch": name, "state": condition, "holder": who, **asdict(seen), "stops": stops}
        rate = seen.passed / seen.done if seen.done else None
        print(json.dumps(facts | {"pass_rate": rate, "look_again_seconds": again, "frozen": bool(state.freeze)}))
        return

    heading = f"{name}: {condition}"
    if who:
        heading += f" ({who})"
    lines = [heading, seen.line(currency)]
    lines += [f"stopped: {currency.restated(stop)}" for stop in stops]
    if state.freeze:
        lines.append(f"PUBLISHING IS FROZEN: {state.freeze.reason}")
    if again is not None:
        lines.append(f"look again in {duration(again)}")
    elif seen.done < seen.cells or condition == "dead":
        lines.append(f"to go on: {with_local_paths(without_keys(state.runs[-1].command))}")
    print("\n".join(one_line(line, 2000) for line in lines))


def status(options: Namespace) -> int:
    today = Experiment()
    with contextlib.suppress(Refusal):  # a batch can be watched whatever has become of the config
        today = settings.load(None, project_root()).experiment
    for batch in stored.read(options.inputs):
        _print_status(batch, experiment_of([batch], today).shown_in, as_json=options.json)
    return 0
