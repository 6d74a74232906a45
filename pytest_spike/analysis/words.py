"""Plain words for the names that are stored, for a reader who has not read the manual."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from pytest_spike.core.records import RunRecord
from pytest_spike.store.verdicts import OVERRULED

_NO_DESIGN = "The model gave no usable design."
_OF_STAGE = {
    "extract": "The model handed in no game.",
    "build": "The game's files are missing or unusable.",
    "seven_gate": "The game failed a check in play.",
    "triple_link": "Merging items or serving orders is broken.",
    OVERRULED: "A person overruled the judge's pass.",
    "economy": "The game's economy is broken.",
}
_NO_CAUSE = "No cause was recorded."


def _spelt_out(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", name).lower().strip()
    return f"{words[:1].upper()}{words[1:]}."


class Words:
    """Puts gates and failures into words. `meanings` says in a line what each gate asks."""

    def __init__(self, meanings: Mapping[str, str]) -> None:
        self._meanings = meanings

    def meaning(self, gate: str) -> str:
        return self._meanings.get(gate) or _spelt_out(gate)

    def cause(self, record: RunRecord) -> str:
        """Why a cell failed, in a sentence."""
        if record.stage == "design":
            return _NO_DESIGN
        if record.fail_gate:
            return f"Failed the check “{self.meaning(record.fail_gate).removesuffix('.')}”."
        if record.fail_stage:
            return _OF_STAGE.get(record.fail_stage, _spelt_out(record.fail_stage))
        return _NO_CAUSE

    def causes(self, failures: Iterable[RunRecord]) -> Counter[str]:
        return Counter(map(self.cause, failures))

    def detail(self, reason: str) -> str:
        """A reason without the name that it begins with."""
        name, colon, rest = reason.partition(": ")
        if colon and (name in self._meanings or name in ("design", "build")):
            return rest
        return reason
