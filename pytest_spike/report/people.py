"""What a report says of people's ratings and overrulings."""

from statistics import fmean
from typing import Any

from pytest_spike.analysis.cells import CellView
from pytest_spike.analysis.rating import worth_rating
from pytest_spike.analysis.summary import ModelSummary, Summary
from pytest_spike.core.text import count, one_line
from pytest_spike.experiment.field import Standing
from pytest_spike.experiment.samples import agrees_with_the_judge, judge_passed
from pytest_spike.report.tables import Table
from pytest_spike.store.ratings import Rating

_COLUMNS = ["model", "rated", "agree with the judge", "people's rate", "95% interval", "stars", "decided by"]


def _stars(model: ModelSummary) -> list[int]:
    return [rating.stars for cell in model.planned for rating in cell.entry.ratings if rating.stars]


def as_json(model: ModelSummary) -> dict[str, Any]:
    people = model.sample.people
    rate, low, high = people.estimate()
    stars = _stars(model)
    return {
        "rated": people.rated,
        "agreed": people.agreed,
        "pass_rate": rate,
        "ci": (low, high),
        "stars": fmean(stars) if stars else None,
    }


def _row(model: ModelSummary, summary: Summary) -> list[str]:
    people = model.sample.people
    rate, low, high = people.estimate()
    stars = _stars(model)
    is_in_question = summary.field.standings[model.name] in (Standing.PROVEN, Standing.DISPUTED)
    return [
        model.name,
        f"{people.rated} of {model.cells}",
        f"{people.agreed} ({people.agreed / people.rated:.0%})",
        f"{rate:.0%}",
        f"{low:.0%} to {high:.0%}",
        f"{fmean(stars):.1f} from {len(stars)}" if stars else "none",
        "people" if people.is_used or (is_in_question and summary.field.doubts_the_judge) else "the judge",
    ]


def table(summary: Summary) -> Table | None:
    """A row for each model that people have rated, if they have rated any."""
    rated = [model for model in summary.models if model.sample.people.rated]
    if not rated:
        return None
    games = sum(model.sample.people.rated for model in rated)
    agreed = sum(model.sample.people.agreed for model in rated)
    more = sum(worth_rating(summary).values())
    sentences = [f"People agree with the judge on {agreed} of {count(games, 'rated game')} ({agreed / games:.0%})."]
    if any(model.sample.people.is_used for model in rated):
        sentences.append("Where people decide, the cost of a success goes by their rate.")
    sentences.append(f"Rate {more} more with `spike rate`." if more else "No game is left that is worth rating.")
    return Table(_COLUMNS, [_row(model, summary) for model in rated], " ".join(sentences))


def said(rating: Rating) -> str:
    words = [f"{rating.by}: {'works' if rating.works else 'does not work'}"]
    if rating.stars:
        words.append(count(rating.stars, "star"))
    if rating.note:
        words.append(f"“{one_line(rating.note, 2000)}”")
    return ", ".join(words)


def disagreement(cell: CellView) -> str | None:
    """How people differ from the judge on a cell, if they do."""
    entry = cell.entry
    if not entry.record or not (entry.ratings or entry.record.overruled):
        return None
    parts: list[str] = []
    if entry.ratings and not agrees_with_the_judge(entry):
        parts += map(said, entry.ratings)
    if entry.record.overruled:
        parts.append(f"it is overruled to {cell.outcome}: “{one_line(entry.record.overruled.why, 2000)}”")
    if not parts:
        return None
    return "; ".join([f"the judge {'passed' if judge_passed(entry) else 'failed'} it", *parts])


def disagreements(summary: Summary) -> list[str]:
    return [f"{cell.run_id}: {text}" for cell in summary.cells if (text := disagreement(cell))]
