"""What shapes a cell's outcome. A batch is continued only if none of it has changed."""

import json
from typing import Any

from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import digest, one_line
from pytest_spike.engine.plan import Plan
from pytest_spike.ledger.state import State


class Identity:
    def __init__(self, plan: Plan) -> None:
        config, self._plan = plan.config, plan
        reviewer = plan.profiles[config.reviewer].id if config.reviewer else None
        self._shared: dict[str, Any] = {
            "the kind of results": plan.source,
            "the generator": "built-in" if plan.runner is None else "a runner",
            "the template": plan.template.name,
            "the gate version": plan.template.gate_version,
            "--prefix": config.game_id_prefix,
            "--max-tokens": config.max_tokens,
            "--thinking-budget": config.thinking_budget,
            "--max-iters": config.max_iters,
            "--no-design": not config.do_design,
            "--reviewer": reviewer,
        }
        if plan.uses_agent:
            self._shared["the prompts"] = plan.template.prompts_hash()
        self._fingerprints: dict[tuple[str, str], str] = {}

    def _of_model(self, name: str) -> dict[str, Any]:
        profile, key = self._plan.profiles[name], name.casefold()
        # Thinking is compared by its style, since the words that are sent for it differ between the wire formats.
        style = profile.thinking if "thinking" in profile.params else "none"
        sent = json.loads(json.dumps({"thinking": style, **profile.own_params}, default=str))
        return {
            f"the id of model {key}": profile.id,
            f"the parameters of model {key}": sent,
            f"the spelling of {key}": name,
        }

    def _of_variant(self, name: str) -> dict[str, Any]:
        return {
            f"the brief of {name.casefold()}": self._plan.briefs[name],
            f"the spelling of variant {name.casefold()}": name,
        }

    def facts(self, models: set[str] | None = None, variants: set[str] | None = None) -> dict[str, Any]:
        """Everything, or what bears on the models and variants given (in folded case)."""
        facts = self._shared | ({"--runner": self._plan.runner} if self._plan.runner else {})
        for name in self._plan.config.models:
            facts |= self._of_model(name) if models is None or name.casefold() in models else {}
        for name in self._plan.briefs:
            facts |= self._of_variant(name) if variants is None or name.casefold() in variants else {}
        return facts

    def fingerprint(self, model: str, variant: str) -> str:
        if (model, variant) not in self._fingerprints:
            self._fingerprints[model, variant] = digest(self._shared, self._of_model(model), self._of_variant(variant))[
                :16
            ]
        return self._fingerprints[model, variant]

    def check(self, state: State) -> None:
        """Only what has been paid for binds: a mistyped model id that never got a reply can be corrected."""
        cure = "Restore it, or start a new batch with another --out."
        batch = self._plan.paths.batch_id
        worked = [entry.cell for entry in state.cells.values() if entry.cell and (entry.record or entry.spend.calls)]
        facts = self.facts({cell.model.casefold() for cell in worked}, {cell.variant.casefold() for cell in worked})
        if not any(entry.review.calls or entry.record for entry in state.cells.values()):
            del facts["--reviewer"]
        changes = [
            f"{name} was {one_line(repr(state.identity[name]), 80)} and is now {one_line(repr(value), 80)}"
            for name, value in facts.items()
            if worked and state.identity.get(name, value) != value
        ]
        if changes:
            raise Refusal(f"The experiment of batch {batch} has changed: {'; '.join(changes[:4])}. {cure}")
        for entry in state.cells.values():
            if (record := entry.record) and not entry.closing and record.source != self._plan.source:
                raise Refusal(
                    f"Batch {batch} holds {record.source} records, "
                    f"and this run's are {self._plan.source}. Use another --out."
                )
        for cell in self._plan.cells:
            record = state.cells[cell.run_id].record if cell.run_id in state.cells else None
            if record and record.fingerprint not in (None, self.fingerprint(cell.model, cell.variant)):
                raise Refusal(
                    f"The record of {cell.run_id} was made with other settings, and its ledger is gone. {cure}"
                )
