"""From a cell's build and the verdicts on it to its record, and back."""

from collections.abc import Sequence

from pytest_spike.core.records import Build, Overruled, RunRecord
from pytest_spike.core.verdict import NO_GAME, Verdict
from pytest_spike.store.rows import OverrulingRow, VerdictRow

OVERRULED = "overruled"  # the `fail_stage` of a game that the judge passed and a person failed


def counting_verdict(build: Build, verdicts: Sequence[VerdictRow]) -> VerdictRow | None:
    """The verdict that counts: the latest on the game that was handed in, unless it only asked for a fix."""
    for row in reversed(verdicts):
        if row.decision != "fix" and row.version_id == build.version_id:
            return row
    return None


def record_of(build: Build, row: VerdictRow) -> RunRecord:
    return RunRecord(
        **vars(build),
        pass_gate=row.verdict.passed,
        decision=row.decision,
        reason=row.reason,
        stage=row.ended_in,
        fail_stage=row.verdict.stage,
        fail_system=row.verdict.system,
        fail_gate=row.verdict.gate,
        goal=row.verdict.goal,
        revision=row.revision,
        surface=row.surface,
        fingerprint=row.fingerprint,
    )


def with_overruling(record: RunRecord, row: OverrulingRow | None) -> RunRecord:
    if row is None:
        return record
    judged = record.as_judged
    if row.passed is None:
        return judged

    outcome: dict[str, object] = {"pass_gate": row.passed, "reason": f"Overruled: {row.why}"}
    if row.passed:
        outcome |= {"decision": "accept", "fail_stage": None, "fail_system": None, "fail_gate": None}
    elif judged.pass_gate:
        outcome |= {"decision": "kill", "fail_stage": OVERRULED}
    overruled = Overruled(why=row.why, judged=judged.model_dump(include=set(outcome)))
    return judged.model_copy(update={**outcome, "overruled": overruled})


def parts_of(record: RunRecord, gates: dict[str, bool | None]) -> tuple[Build, VerdictRow]:
    """The build and the verdict that `record_of` would make this record from."""
    by = "judge"
    if record.source == "synthetic":
        by = "dry run"
    elif not record.version_id and record.fail_stage != NO_GAME:
        by = "runner"
    verdict = Verdict(
        passed=record.pass_gate,
        gates=gates,
        gate=record.fail_gate,
        stage=record.fail_stage,
        system=record.fail_system,
        goal=record.goal,
    )
    row = VerdictRow(
        run_id=record.run_id,
        round=0,
        by=by,
        version_id=record.version_id,
        decision=record.decision,
        verdict=verdict,
        reason=record.reason,
        ended_in=record.stage,
        surface=record.surface,
        revision=record.revision,
        fingerprint=record.fingerprint,
    )
    return Build.model_validate(record.model_dump(include=set(Build.model_fields))), row
