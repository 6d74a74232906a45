"""`spike report` and `spike status`."""

import json
from argparse import Namespace
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import duration, one_line
from pytest_spike.engine import settings
from pytest_spike.ledger.paths import BatchPaths, shown
from pytest_spike.ledger.store import holder, read_batch
from pytest_spike.report import files, plain
from pytest_spike.report.progress import progress
from pytest_spike.report.summary import Batch, Summary, summarize


def _newest() -> Path:
    results = settings.project_root(Path.cwd()) / "results"
    found = {
        path: results / f"{path.parent.name}.jsonl"
        for path in results.glob("runs/*/ledger.jsonl")
        if path.stat().st_size
    }
    found |= {path: path for path in results.glob("*.jsonl")}
    if not found:
        raise Refusal(f"There is no batch in {shown(results)}. Run one with pytest, or name a records file with --in.")
    return found[max(found, key=lambda path: path.stat().st_mtime)]


def _read(inputs: list[Path] | None) -> list[Batch]:
    batches = []
    for path in dict.fromkeys(path.resolve() for path in inputs or [_newest()]):
        paths = BatchPaths(path)
        state = read_batch(paths)
        if not state.runs and not state.cells:
            what = "line 1: the file is empty, with no record in it" if path.exists() else "does not exist"
            raise Refusal(f"{shown(path)} {what}. Name a batch's records file, such as results/spike-runs.jsonl.")
        batches.append(Batch(paths, state))
    return batches


def summary_of(options: Namespace) -> tuple[Summary, Path]:
    """The batches' summary, and the folder for its reports."""
    config = settings.load(options.spike_config, settings.project_root(Path.cwd()))
    summary = summarize(_read(options.inputs), config)
    return summary, summary.batches[0].paths.folder.with_name(summary.name)


def report(options: Namespace) -> int:
    summary, folder = summary_of(options)
    print(json.dumps(plain.as_json(summary)) if options.json else "\n".join(plain.terminal(summary)))
    page = files.write(summary, folder)
    if not options.json:
        print(f"Report: {shown(page)}")
    return 0


def status(options: Namespace) -> int:
    for batch in _read(options.inputs):
        state, who = batch.state, holder(batch.paths)
        condition = "alive" if who else "done" if state.ended else "dead"
        seen = progress(batch, datetime.now(UTC), alive=bool(who))
        again = seen.seconds_left * 1.1 if who else None
        stops = [row.reason for row in state.stops]
        if options.json:
            facts = {"batch": batch.paths.batch_id, "state": condition, "holder": who, **asdict(seen), "stops": stops}
            rate = seen.passed / seen.done if seen.done else None
            print(json.dumps(facts | {"pass_rate": rate, "look_again_seconds": again, "frozen": bool(state.freeze)}))
            continue
        lines = [
            f"{batch.paths.batch_id}: {condition}" + f" ({who})" * bool(who),
            str(seen),
            *(f"stopped: {stop}" for stop in stops),
        ]
        if state.freeze:
            lines.append(f"PUBLISHING IS FROZEN: {state.freeze.reason}")
        if again is not None:
            lines.append(f"look again in {duration(again)}")
        elif seen.done < seen.cells or condition == "dead":
            lines.append(f"to go on: {state.runs[-1].command}")
        print("\n".join(one_line(line, 2000) for line in lines))
    return 0
