"""A scripted model of a reasoning model's size: about 12 turns, 4,000 tokens of thinking in each, files of 30 KB."""

import json
import random
import time

from pytest_spike.demo.endpoint import Answer
from tests.support import CHECK, FINISH, Provider, competent, design_for, write


def filler(size, topic=""):
    line = f"Let me think about {topic} the board and the orders; const x = state.board[i] || null; // step\n"
    return (line * (size // len(line) + 1))[:size]


def thinker(works=lambda request: False, spread=0.0):
    """A cell that `works` ends with a game that passes. `spread` is how much the cells' thinking differs in size."""

    def script(request):
        size = random.Random(request.run_id).uniform(1 - spread, 1 + spread)
        if not request.has_tools:
            return Answer(json.dumps(design_for(request)), reasoning=filler(int(32_000 * size)))
        turn = request.turn
        if turn >= 10:
            return Answer("", [FINISH], reasoning=filler(400))
        if turn == 9 and works(request):
            calls = competent(request).calls[:-1]
        elif turn < 3 or turn % 4 == 0:
            calls = [write(f"part{turn % 3}.js", filler(30_000, turn))]
        else:
            calls = [write("note.js", filler(600, turn)), CHECK]
        return Answer("", calls, reasoning=filler(int(16_000 * size), turn))

    return script


class PacedProvider(Provider):
    """Streams at `tokens_a_second`, and keeps no request's body, since they are large."""

    def __init__(self, script, tokens_a_second):
        super().__init__(script)
        self.tokens_a_second = tokens_a_second

    def respond(self, handler, request):
        events = self.events(request)
        seconds = events[-1]["usage"]["completion_tokens"] / self.tokens_a_second
        request.body["messages"] = []
        handler.begin(200, "text/event-stream")
        started = time.monotonic()
        for number, event in enumerate(events):
            time.sleep(max(0, started + seconds * number / (len(events) - 1) - time.monotonic()))
            handler.emit(event)
        handler.wfile.write(b"data: [DONE]\n\n")
