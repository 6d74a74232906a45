"""One request as the generator: no tools, no check and no fix round. The reply is the game."""

import contextlib
from collections.abc import Iterator
from functools import partial

from pytest_spike.asking.service import ModelService
from pytest_spike.core.briefs import Brief
from pytest_spike.core.chat import Prompt, Reply
from pytest_spike.core.package import Files
from pytest_spike.gates.briefs_file import start_of
from pytest_spike.gates.template import Template
from pytest_spike.gates.wording import one_shot_prompt
from pytest_spike.generators.agent.builder import task
from pytest_spike.generators.agent.conversation import Conversation, why_cut_off
from pytest_spike.generators.game_in_reply import game_in
from pytest_spike.pipeline.context import RunContext
from pytest_spike.pipeline.generator import Submission
from pytest_spike.pipeline.recorder import CellRecorder

_LONGEST_SHOWN = 100_000  # bytes of a scaffold's file; a longer one is a library
_LONGEST_EDITED = 500_000


def _shown(files: Files, longest: int) -> Iterator[str]:
    for path, content in files.items():
        with contextlib.suppress(UnicodeDecodeError):
            if len(content) <= longest and not path.endswith(("-lock.json", ".lock")):
                yield f"{path}\n````\n{content.decode()}\n````"


def request(template: Template, brief: Brief) -> Prompt:
    """The model cannot read files, so those that it starts with are in the request."""
    start = start_of(brief)
    scaffold = {path: content for path, content in template.scaffold.items() if path not in start}
    parts = [task(template, brief, start), *_shown(scaffold, _LONGEST_SHOWN), *_shown(start, _LONGEST_EDITED)]
    return Prompt(one_shot_prompt(template, is_edit=bool(start)), ("\n\n".join(parts),))


def _why_no_game(reply: Reply) -> str:
    if reply.finish == "refusal":
        return "the model refused"
    if reply.finish == "overflow":
        return "the request overflowed the model's context"
    if reply.finish == "length":
        return f"the reply {why_cut_off(reply)}, with no game in it"
    return "the reply holds no game"


class OneShotGenerator:
    """Asks the cell's model once."""

    def __init__(self, service: ModelService, context: RunContext, recorder: CellRecorder) -> None:
        cell = recorder.cell
        self._ask = partial(service.ask, cell.run_id, cell.model, "build")
        self._recorder = recorder
        self._template = context.plan.template_for(cell.model)
        self._brief = context.plan.whole_briefs[cell.variant]

    async def generate(self, feedback: list[str]) -> Submission:
        template = self._template
        prompt = request(template, self._brief)
        conversation = Conversation("build", self._ask, self._recorder.open_transcript(), prompt.system)
        conversation.tell(str(prompt.messages[0]))
        self._recorder.submit()
        reply = await conversation.next()

        given = {**template.scaffold, **start_of(self._brief)}
        written = {}
        if reply.finish in ("stop", "length"):
            written = game_in(reply.answer, given, template.design.file if template.design else None)
        if not written:
            return Submission(failure=[f"build: {_why_no_game(reply)}"], ending="no game", repairs=0)
        troubles = []
        if reply.finish == "length":
            troubles = [f"the reply {why_cut_off(reply)}"]
        is_whole = not troubles
        ending = "finished" if is_whole else "cut off"
        return Submission(files=given | written, ending=ending, finished=is_whole, troubles=troubles, repairs=0)
