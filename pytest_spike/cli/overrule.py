"""`spike overrule`: a person sets one cell's outcome."""

import difflib
import sys
from argparse import Namespace
from urllib.parse import unquote

from pytest_spike.analysis.cells import StoredBatch
from pytest_spike.cli import stored
from pytest_spike.core.errors import Refusal
from pytest_spike.core.records import RunRecord
from pytest_spike.core.text import one_line, printable
from pytest_spike.experiment import settings
from pytest_spike.store.paths import shown
from pytest_spike.store.records_file import RecordsFile
from pytest_spike.store.rows import OverrulingRow
from pytest_spike.store.store import Ledger
from pytest_spike.system.importing import project_root

_PASSED = {"pass": True, "fail": False, "clear": None}


def _record_of(run_id: str, batch: StoredBatch) -> RunRecord:
    known = {name: entry.record for name, entry in batch.state.cells.items() if entry.cell or entry.record}
    if run_id not in known:  # it may be typed without its escapes
        run_id = next((name for name in known if unquote(name) == run_id), run_id)
    if run_id not in known:
        near = "".join(f" Did you mean {name}?" for name in difflib.get_close_matches(run_id, known, 1))
        fix = near or " The report's results.csv has every run_id."
        raise Refusal(f"{shown(batch.paths.records)} has no cell {one_line(run_id, 100)}.{fix}")
    record = known[run_id]
    if not record:
        raise Refusal(f"{run_id} has no verdict to overrule. Run the batch again to get one.")
    return record


def _write(row: OverrulingRow, batch: StoredBatch) -> None:
    """Into the ledger, and into the records file unless that is another tool's."""
    with Ledger.open(batch.paths) as ledger:
        state = ledger.state
        file = RecordsFile.read(batch.paths.records)
        known = {run_id: entry.record for run_id, entry in state.cells.items() if entry.record}
        for warning in file.reconcile(known, has_ledger=bool(state.runs)):
            print(f"spike: {warning}", file=sys.stderr)
        state.adopt(file.records.values())
        ledger.append(row)
        record = state[row.run_id].record
        if record and all(each.format for each in file.records.values()):
            file.rewrite({row.run_id: record})


def overrule(options: Namespace) -> int:
    batch = stored.one(options.input)
    today = settings.load(options.spike_config, project_root())
    record = _record_of(options.run_id, batch)
    passed = _PASSED[options.outcome]
    why = printable(options.why).strip()
    if passed is not None and not why:
        raise Refusal('Say why, so that others can check it: --why "It cannot be won".')
    if passed and record.has_no_game:
        raise Refusal(f"{record.run_id} handed in no game, so there is none to pass.")

    if passed is not None or record.overruled:
        _write(OverrulingRow(run_id=record.run_id, passed=passed, why=why), batch)
    judged = "passed" if record.as_judged.pass_gate else "failed"
    if passed is None:
        print(f"{record.run_id} counts as the judge has it: {judged}.")
    else:
        print(f"{record.run_id} now counts as {'passed' if passed else 'failed'}. The judge {judged} it.")
    stored.report_again(batch, today)
    return 0
