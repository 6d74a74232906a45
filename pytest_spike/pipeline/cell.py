"""One cell, from generation to record.

A resumed cell simply starts again: the ledger answers every request and play that it has seen, so the cell arrives
where it stopped without buying anything twice.
"""

from dataclasses import replace

from pytest_spike.core.errors import FailedAttempt
from pytest_spike.ledger.rows import RecordRow
from pytest_spike.pipeline.generator import Generator, Submission
from pytest_spike.pipeline.recorder import CellRecorder, Round


async def run_cell(generator: Generator, recorder: CellRecorder) -> RecordRow:
    first = await _judged(await generator.generate([]), recorder)
    if first.submission.unexplained_exit and not first.passed:
        raise FailedAttempt(f"{first.submission.unexplained_exit}; what it left fails: {'; '.join(first.reasons)}")
    feedback = first.reasons + first.submission.findings
    if not (first.verdict and feedback and first.submission.can_fix):
        return recorder.build_record(first)

    recorder.begin_fix(first, feedback)
    second = await _judged(await generator.generate(feedback), recorder)
    await recorder.keep_fix(feedback, first, second)
    if first.passed and not second.passed:  # only a reviewer asked for the fix, and its opinion decides nothing
        recorder.save_game(first.submission.files)
        kept = replace(first.submission, repairs=second.submission.repairs)
        return recorder.build_record(replace(first, submission=kept))
    return recorder.build_record(second)


async def _judged(submission: Submission, recorder: CellRecorder) -> Round:
    if submission.ending:
        recorder.store_game(submission.files, submission.ending)
    if submission.failure or submission.verdict:
        return Round(submission, submission.verdict)
    verdict, screenshots = await recorder.play(submission.files)
    return Round(submission, verdict, screenshots)
