"""Two batches side by side: did the new one get worse?"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pytest_spike.analysis.alerts import alerts
from pytest_spike.analysis.breakdown import paired
from pytest_spike.analysis.summary import ModelSummary, Summary
from pytest_spike.core.contender import brief_changes
from pytest_spike.core.errors import Refusal
from pytest_spike.core.money import Currency
from pytest_spike.core.records import RunRecord
from pytest_spike.core.text import name_key, one_line
from pytest_spike.experiment.stats import Paired

_MOST_CHANGES = 12
COLUMNS = ("model", "old", "new", "difference", "95% interval", "verdict", "cost per success")


def _failed_at(record: RunRecord) -> str:
    return record.fail_gate or record.fail_stage or "unnamed"


def moved(shares: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    """Those whose old and new share differ, the largest move first."""
    differing = [(name, (old, new)) for name, (old, new) in shares.items() if old != new]
    return dict(sorted(differing, key=lambda each: -abs(each[1][1] - each[1][0])))


@dataclass(frozen=True)
class Pair:
    """One model in both batches."""

    old: ModelSummary
    new: ModelSummary

    @cached_property
    def _paired(self) -> Paired:
        """Brief by brief, or with no brief in common as two plain samples."""
        whole = ([(model.passed, model.cells)] for model in (self.new, self.old))
        return paired(self.new, self.old) or Paired(*whole)

    @property
    def difference(self) -> float:
        return self._paired.difference

    @cached_property
    def ci(self) -> tuple[float, float]:
        return self._paired.interval()

    @property
    def verdict(self) -> str:
        if self.ci[1] < 0:
            return "worse"
        if self.ci[0] > 0:
            return "better"
        return "unclear"

    @property
    def detectable_fall(self) -> float | None:
        """The smallest fall that would have been called worse."""
        for passed in range(self.new.cells, -1, -1):
            if self._paired.interval(passed / self.new.cells)[1] < 0:
                return self._paired.rates[1] - passed / self.new.cells
        return None

    @property
    def gates(self) -> dict[str, tuple[float, float]]:
        """The share of cells that failed at each, where it moved."""
        old, new = (Counter(map(_failed_at, model.failures)) for model in (self.old, self.new))
        return moved({gate: (old[gate] / self.old.cells, new[gate] / self.new.cells) for gate in old | new})

    def row(self, currency: Currency) -> tuple[str, ...]:
        rates = (f"{model.passed}/{model.cells} ({model.pass_rate:.0%})" for model in (self.old, self.new))
        costs = (currency.text(model.cost_per_success) if model.passed else "none" for model in (self.old, self.new))
        interval = f"{self.ci[0]:+.1%} to {self.ci[1]:+.1%}"
        return self.new.name, *rates, f"{self.difference:+.1%}", interval, self.verdict, " to ".join(costs)

    def reach(self) -> str:
        """A sentence on how large a fall these cells could show."""
        fall = self.detectable_fall
        if fall is None:
            return f"{self.new.name}: there are too few cells, or too few passes, to detect any fall."
        return f"{self.new.name}: the smallest fall that these cells could detect is {100 * fall:.0f} points."

    def as_json(self) -> dict[str, Any]:
        return {
            "model": self.new.name,
            "old": self.old.pass_rate,
            "new": self.new.pass_rate,
            "difference": self.difference,
            "ci": self.ci,
            "verdict": self.verdict,
            "cost_per_success": [self.old.cost_per_success, self.new.cost_per_success],
            "detectable_fall": self.detectable_fall,
            "gates": self.gates,
        }


def _on_briefs(model: ModelSummary, briefs: set[str]) -> ModelSummary:
    cells = [cell for cell in model.planned if cell.variant in briefs]
    if not briefs:
        return model
    records = [cell.entry.record for cell in cells if cell.entry.record]
    return ModelSummary(model.name, model.baseline, cells, replace(model.sample, records=records))


def _briefs(model: ModelSummary) -> set[str]:
    return {record.brief_variant for record in model.records}


def _measured(summary: Summary) -> dict[str, ModelSummary]:
    return {name_key(model.name): model for model in summary.models if model.cells}


class Comparison:
    """Two batches' models, in pairs.

    A model is compared on the briefs that both batches have for it, if there are any.
    """

    def __init__(self, old: Summary, new: Summary) -> None:
        self.old = old
        self.new = new
        self._olds = _measured(old)
        self._news = _measured(new)
        self._whole = [Pair(self._olds[name], model) for name, model in self._news.items() if name in self._olds]
        if not self._whole:
            names = [", ".join(m.name for m in models.values()) or "none" for models in (self._olds, self._news)]
            raise Refusal(
                f"No model has ended cells in both batches: {old.name} has {names[0]}, and {new.name} has {names[1]}. "
                "To set different models side by side, use `spike report --in OLD NEW`."
            )
        self.pairs = []
        for pair in self._whole:
            shared = _briefs(pair.old) & _briefs(pair.new)
            self.pairs.append(Pair(_on_briefs(pair.old, shared), _on_briefs(pair.new, shared)))

    @property
    def verdict(self) -> str:
        """The verdict over all the models. One model's fall outweighs another's rise."""
        verdicts = {pair.verdict for pair in self.pairs}
        if "worse" in verdicts:
            return "worse"
        if "better" in verdicts:
            return "better"
        return "unclear"

    def why(self) -> str:
        moves = []
        steady = []
        for pair in self.pairs:
            old, new = (f"{model.pass_rate:.0%}" for model in (pair.old, pair.new))
            if pair.verdict == self.verdict and old == new:
                steady.append(f"{pair.new.name} passed {new} in both batches.")
            elif pair.verdict == self.verdict:
                moves.append(f"{pair.new.name} went from {old} to {new}")
        if not moves:
            return " ".join(steady)
        chance = "is more than chance explains"
        if self.verdict == "unclear":
            chance = "chance could explain"
        return " ".join([f"{'; '.join(moves)}, which {chance}.", *steady])

    def remarks(self) -> list[str]:
        lines = []
        for pair in self.pairs:
            lines.append(pair.reach())
            examples = {_failed_at(record): record for record in (*pair.old.failures, *pair.new.failures)}
            for gate, (old, new) in pair.gates.items():
                record = examples[gate]
                share = f"{old:.0%} to {new:.0%} of its cells"
                if record.fail_gate:
                    share += f" ({gate})"
                lines.append(f"  {share}. {self.new.words.cause(record)}")
        return lines

    def _differences(self) -> str:
        old = self.old.batches[0].state
        new = self.new.batches[0].state
        if not (old.runs and new.runs):
            versions = f"{self.old.surface} and {self.new.surface}"
            return f"A batch has no ledger, so what differs is not known. Their judge versions are {versions}."

        changes = old.runs[-1].template.changes(new.runs[-1].template)
        planned = {name_key(name): contender for name, contender in new.contenders.items()}
        for name, contender in old.contenders.items():
            if name_key(name) in planned:
                changes += [each for each in contender.changes(planned[name_key(name)], name) if each not in changes]
        changes += brief_changes(old.briefs, new.briefs)
        if not changes:
            return "The two experiments have the same settings."
        return f"What differs: {'; '.join(map(str, changes[:_MOST_CHANGES]))}."

    def notes(self) -> list[str]:
        found = [self._differences()]
        for pair in self._whole:
            if _briefs(pair.old) != _briefs(pair.new):
                shared = ", ".join(sorted(_briefs(pair.old) & _briefs(pair.new)))
                what = "they have none in common"
                if shared:
                    what = f"only {one_line(shared, 200)} are compared"
                found.append(f"{pair.new.name} had other briefs in the two batches; {what}.")
        alone = [(self._olds | self._news)[name].name for name in sorted(self._olds.keys() ^ self._news.keys())]
        if alone:
            found.append(f"In one batch only, and not compared: {', '.join(alone)}.")
        of_both = [alert for alert in alerts(self.old) if alert in alerts(self.new)]
        found += of_both
        for summary in (self.old, self.new):
            found += [f"{summary.name}: {alert}" for alert in alerts(summary) if alert not in of_both]
            if summary.is_settled:
                found.append(f"{summary.name} was stopped early by --settle, so these intervals are only a guide.")
        return found
