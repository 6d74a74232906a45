"""One cell, from generation to record.

A resumed cell simply starts again: the ledger answers every request and play that it has seen, so the cell arrives
where it stopped without buying anything twice.
"""

from dataclasses import replace

from pytest_spike.core.errors import FailedAttempt
from pytest_spike.core.records import RunRecord
from pytest_spike.core.verdict import NO_GAME, Verdict
from pytest_spike.gates.template import Template
from pytest_spike.gates.verdicts import classified
from pytest_spike.pipeline.generator import Generator, Submission
from pytest_spike.pipeline.recorder import CellRecorder, Round


async def run_cell(generator: Generator, recorder: CellRecorder) -> RunRecord:
    """Generate a game, judge it, allow one round of fixing, and record the result."""
    first = await _judged(await generator.generate([]), recorder)
    submission = first.submission
    if submission.unexplained_exit and not first.verdict.passed:
        raise FailedAttempt(f"{submission.unexplained_exit}; what it left fails: {'; '.join(first.verdict.reasons)}")

    feedback = first.verdict.reasons + submission.findings
    if submission.failure or not feedback or not submission.can_fix:
        return recorder.conclude(first)

    recorder.begin_fix(first, feedback)
    second = await _judged(await generator.generate(feedback), recorder)
    await recorder.keep_fix(feedback, first, second)
    if first.verdict.passed and not second.verdict.passed:  # only a reviewer asked for the fix, and cannot fail a game
        recorder.save_game(submission.files)
        kept = replace(submission, repairs=second.submission.repairs)
        return recorder.conclude(replace(first, submission=kept))
    return recorder.conclude(second)


async def _judged(submission: Submission, recorder: CellRecorder) -> Round:
    if submission.ending:
        recorder.store_game(submission.files, submission.ending)
    if submission.verdict:
        return Round(submission, classified(recorder.template, submission.verdict))
    if submission.failure:
        return Round(submission, _without_a_game(submission, recorder.template))

    play = await recorder.play(submission.files, submission.seed)
    return Round(submission, play.verdict, play.screenshots, play.seed)


def _without_a_game(submission: Submission, template: Template) -> Verdict:
    reasons = submission.failure
    if submission.failed_at_design:
        return Verdict(passed=False, reasons=reasons, stage=NO_GAME, gate="design")
    if submission.stuck:
        return Verdict(passed=False, reasons=reasons, stage=NO_GAME, system=template.stuck_system)
    return Verdict(passed=False, reasons=reasons, stage=NO_GAME)
