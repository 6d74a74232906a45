"""A report or a comparison as one HTML page that needs no network. It draws itself from the data that is put in it."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_spike.analysis import comparison
from pytest_spike.analysis.alerts import alerts
from pytest_spike.analysis.comparison import Comparison, Pair
from pytest_spike.analysis.decision import decide
from pytest_spike.analysis.summary import ModelSummary, Summary
from pytest_spike.report import notes, people, rating, tables
from pytest_spike.report.gallery import Gallery
from pytest_spike.store.paths import BatchPaths
from pytest_spike.system.privacy import Privacy

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("elements", "charts", "gallery", "failures", "people", "cell", "address", "main")
_MOST_VALUES = 40  # of a tag
_HEADLINES = {
    "worse": "Worse: a pass rate has fallen",
    "better": "Better: a pass rate has risen, and none has fallen",
    "unclear": "No clear change",
}

Places = Mapping[BatchPaths, str]


def _html(data: dict[str, Any]) -> str:
    page, style = ((_ASSETS / f"report.{kind}").read_text("utf-8") for kind in ("html", "css"))
    script = "\n".join((_ASSETS / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    data |= Privacy().hide_in({part: data[part] for part in ("verdict", "alerts", "sections")})
    embedded = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return page.replace("/*STYLE*/", style).replace("/*SCRIPT*/", script).replace("/*DATA*/", embedded)


def _model(model: ModelSummary, summary: Summary) -> dict[str, Any]:
    return {
        "name": model.name,
        "baseline": model.baseline,
        "row": notes.table_row(model, summary.currency),
        "rate": model.pass_rate,
        "ci": model.ci,
        "price": model.cost_per_success,
        "repairs": model.median_repairs,
        "systems": model.by_system,
    }


def _links(summary: Summary, home: Path, places: Places) -> list[tuple[str, str]]:
    links = []
    for batch in summary.batches:
        for label, name in (("Published games", "feed/index.html"), ("Rate the games", rating.PAGE)):
            path = f"{places[batch.paths]}/{name}"
            if (home / path).is_file():
                links.append((f"{label} of {batch.paths.batch_id}" if len(places) > 1 else label, path))
    return links


def of_report(summary: Summary, home: Path, places: Places) -> str:
    """The page of a report.

    `home` is the folder that the page will be in, and `places` has each batch's, relative to it.
    """
    decision = decide(summary)
    gallery = Gallery(home, places)
    for model in sorted(summary.models, key=lambda model: model.name != decision.model):
        gallery.add(notes.labelled(model), model, summary)
    sections = notes.sections(summary)
    data = {
        "name": summary.name,
        "purpose": summary.purpose,
        "verdict": {"tone": decision.tone, "headline": decision.headline, "why": decision.why},
        "alerts": alerts(summary, decision.why),
        "links": _links(summary, home, places),
        "gallery": gallery.data(),
        "target": summary.target,
        "models": [_model(model, summary) for model in summary.models],
        "table": [notes.columns(summary.currency), *(notes.table_row(m, summary.currency) for m in summary.models)],
        "footnote": f"{notes.spending(summary)} {summary.accounting}. {notes.SCOPE}",
        "remarks": [
            *tables.differences(summary),
            *tables.first_submissions(summary),
            *sections.pop(notes.STOPPING, []),
        ],
        "people": people.table(summary),
        "breakdowns": [*tables.by_tag(summary, _MOST_VALUES), tables.by_brief(summary)],
        "sections": sections,
    }
    return _html(data)


def _change(pair: Pair, both: Comparison) -> dict[str, Any]:
    old = both.old.words.causes(pair.old.failures)
    new = both.new.words.causes(pair.new.failures)
    shares = {cause: (old[cause] / pair.old.cells, new[cause] / pair.new.cells) for cause in old | new}
    return {
        "name": pair.new.name,
        "difference": pair.difference,
        "ci": pair.ci,
        "verdict": pair.verdict,
        "causes": [(cause, f"{was:.0%} to {now:.0%}") for cause, (was, now) in comparison.moved(shares).items()],
    }


def _both_sides(both: Comparison) -> list[ModelSummary]:
    sides = [(model, side) for pair in both.pairs for model, side in ((pair.old, "old"), (pair.new, "new"))]
    return [replace(model, name=f"{model.name}, {side}") for model, side in sides]


def of_comparison(both: Comparison, home: Path, places: Places) -> str:
    gallery = Gallery(home, places)
    currency = both.new.currency
    for pair in both.pairs:
        gallery.add(f"{pair.old.name}, old", pair.old, both.old)
        gallery.add(f"{pair.new.name}, new", pair.new, both.new)
    tone = {"worse": "bad", "better": "good", "unclear": "open"}[both.verdict]
    sides = {"old": both.old, "new": both.new}
    data = {
        "name": f"{both.old.name} (old) against {both.new.name} (new)",
        "verdict": {"tone": tone, "headline": _HEADLINES[both.verdict], "why": both.why()},
        "alerts": both.notes(),
        "links": [
            (f"The {side} report", f"{places[each.batches[0].paths]}/report.html") for side, each in sides.items()
        ],
        "gallery": gallery.data(),
        "changes": [_change(pair, both) for pair in both.pairs],
        "table": [comparison.COLUMNS, *(pair.row(currency) for pair in both.pairs)],
        "footnote": notes.SCOPE,
        "remarks": [pair.reach() for pair in both.pairs],
        "breakdowns": [tables.by_brief(replace(both.new, models=_both_sides(both)))],
        "sections": {},
    }
    return _html(data)
