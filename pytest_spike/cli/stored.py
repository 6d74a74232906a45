"""The batches that `--in` names."""

from argparse import Namespace
from pathlib import Path

from pytest_spike.analysis.cells import StoredBatch
from pytest_spike.analysis.decision import decide
from pytest_spike.analysis.summary import Summary, summarize
from pytest_spike.core.config import Settings
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import one_line
from pytest_spike.experiment import settings
from pytest_spike.report import files
from pytest_spike.store.paths import BatchPaths, shown
from pytest_spike.store.replay import read_runs
from pytest_spike.store.store import holder, read_batch
from pytest_spike.system.importing import project_root


def _records_name(ledger: Path) -> str:
    batch_id = ledger.parent.name
    for run in read_runs(ledger):
        if run.records and Path(run.records).stem == batch_id:
            return run.records
    return f"{batch_id}.jsonl"


def _newest() -> Path:
    results = project_root() / "results"
    ledgers = (path for path in results.glob("runs/*/ledger.jsonl") if path.stat().st_size)
    found = {path: results / _records_name(path) for path in ledgers}
    found |= {path: path for path in results.glob("*.jsonl")}
    if not found:
        raise Refusal(f"There is no batch in {shown(results)}. Run one with pytest, or name a records file with --in.")
    return found[max(found, key=lambda path: path.stat().st_mtime)]


def read_one(path: Path) -> StoredBatch:
    paths = BatchPaths(path.resolve())
    state = read_batch(paths)
    if state.runs or any(entry.record for entry in state.cells.values()):
        return StoredBatch(paths, state)
    if state.problems:
        fix = "Run the batch's command again, with its --budget; the replies that it has paid for are kept."
        raise Refusal(f"{state.problems[0]}, and the batch has no record yet. {fix}")
    what = "does not exist"
    if path.exists():
        what = "line 1: the file is empty, with no record in it"
    raise Refusal(f"{shown(paths.records)} {what}. Name a batch's records file, such as results/spike-runs.jsonl.")


def read(inputs: list[Path] | None) -> list[StoredBatch]:
    """The named batches, each once, or with none named the newest."""
    paths = [path.resolve() for path in inputs or [_newest()]]
    return [read_one(path) for path in dict.fromkeys(paths)]


def summary_of(options: Namespace) -> tuple[Summary, Path]:
    """The batches' summary, and the folder for its reports."""
    summary = summarize(read(options.inputs), settings.load(options.spike_config, project_root()))
    return summary, summary.batches[0].paths.folder.with_name(summary.name)


def one(path: Path | None) -> StoredBatch:
    """The named batch, or else the newest."""
    return read_one(path or _newest())


def report_again(batch: StoredBatch, today: Settings) -> None:
    """Rebuild the reports of a batch that has just changed, and print its decision."""
    summary = summarize([read_one(batch.paths.records)], today)
    decision = decide(summary)
    print(one_line(f"Decision: {decision.verdict}. {decision.why}", 2000))
    if not holder(batch.paths):  # else its run writes them
        print(f"Report: {shown(files.write(summary, batch.paths.folder))}")
