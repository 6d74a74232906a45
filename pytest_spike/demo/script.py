"""What the scripted models say. Each answer follows from the request alone, so a resumed cell carries on."""

import contextlib
import json
import random

from pytest_spike.core.package import Files, without
from pytest_spike.demo import models
from pytest_spike.demo.endpoint import Answer, Request
from pytest_spike.gates.parts import Demo, Slip
from pytest_spike.gates.template import Template

_CHECK: tuple[str, dict[str, str]] = ("check", {})
_FINISH: tuple[str, dict[str, str]] = ("finish", {})


class _SampleDemo:
    """A sample game, or in its place a page that is no game."""

    def __init__(self, sample: Files, scaffold: Files) -> None:
        written = dict(without(sample, scaffold))
        if "index.html" in scaffold:
            written.setdefault("index.html", scaffold["index.html"])
        self._files = {}
        for path, content in written.items():
            with contextlib.suppress(UnicodeDecodeError):  # a model can write only text
                self._files[path] = content.decode()
        page = self._files.setdefault("index.html", "<p>A scripted model has no sample of this game.</p>")
        self.slips = [Slip("index.html", page, "<p>Coming soon</p>")]

    def files(self) -> dict[str, str]:
        return dict(self._files)

    def design(self, brief: str, chance: random.Random, *, flawed: bool) -> str:
        return "{}"

    def flaws(self, design: str) -> list[str]:
        return []


class Script:
    """Builds a template's demo game, with a slip in some cells that is fixed early, late or never."""

    def __init__(self, template: Template, *, is_one_shot: bool = False) -> None:
        self._template = template
        self._is_one_shot = is_one_shot
        demo = template.demo()
        self._demo: Demo | _SampleDemo
        if isinstance(demo, Demo):
            self._demo = demo
        else:
            self._demo = _SampleDemo(demo, template.scaffold)

    def __call__(self, request: Request) -> Answer:
        task = request.said[0]
        if request.model in (models.REVIEWER, models.AUDITOR):
            reviewed = task[task.index("\n{") : task.rindex("}") + 1]
            findings = [{"severity": "P1", "text": flaw} for flaw in self._demo.flaws(reviewed)]
            return Answer(json.dumps({"findings": findings}))

        brief = task.partition("\n")[0]
        repeat = int("0" + request.run_id.rpartition("-")[2])
        number = self._number_of(brief, repeat)
        chance = random.Random(request.run_id)
        is_flawed = number % 7 == 3 and not request.turn
        design = self._demo.design(brief, chance, flawed=is_flawed)
        if not request.has_tools and not self._is_one_shot:
            return Answer(f"```json\n{design}\n```", reasoning="Scripted: a small, sound design.")

        # Any other name is played by the best of them, so that the endpoint can stand in for a gateway.
        fates = models.BUILDERS.get(request.model, models.BUILDERS["demo-pro"]).fates
        answer = self._build(request, fates[number % len(fates)], design, chance)
        if not self._is_one_shot:
            return answer
        written = (given for name, given in answer.calls if name == "write_file")
        return Answer("".join(f"{given['path']}\n````\n{given['content']}\n````\n\n" for given in written))

    def _number_of(self, brief: str, repeat: int) -> int:
        """A cell's place in its model's cycle of fates, shifted so that no brief always gets the same."""
        briefs = list(self._template.briefs.values())
        index = 0
        for position, text in enumerate(briefs):
            if text in brief:
                index = position
                break
        return index + len(briefs) * repeat + repeat // 2

    def _build(self, request: Request, fate: str, design: str, chance: random.Random) -> Answer:
        slips = self._demo.slips
        slip = None
        if slips:
            slip = slips[chance.randrange(len(slips))]

        if request.turn == 0:
            files = self._demo.files()
            if self._template.design and "Design it too" in request.said[0]:
                files[self._template.design.file] = design
            if slip and fate != "C":
                files[slip.path] = files[slip.path].replace(slip.right, slip.wrong)
            calls = [("write_file", {"path": path, "content": content}) for path, content in files.items()]
            if fate in "RK":
                calls.append(_CHECK)
            else:
                calls.append(_FINISH)
            return Answer("Writing the game.", calls, reasoning="Scripted: one state object.")

        if "FAILED" not in request.said[-1] or not slip:
            return Answer("Done.", [_FINISH])
        if fate == "K":
            guess = {"path": "extra.css", "content": f"/* attempt {request.turn} */"}
            return Answer("That must be the style sheet.", [("write_file", guess), _FINISH])
        fix = {"path": slip.path, "old": slip.wrong, "new": slip.right}
        return Answer("I see the slip.", [("edit_file", fix), _FINISH])
