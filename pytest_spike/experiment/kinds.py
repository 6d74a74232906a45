"""The kinds of generator, by what the rest of a run needs to know of each."""

from typing import NamedTuple


class GeneratorKind(NamedTuple):
    """What makes a batch's games."""

    name: str
    sends_requests: bool = False  # through our client, so that each is bounded before it is sent
    has_bounded_cost: bool = False
    always_hands_in_files: bool = False  # so it is given the prompts, and needs a browser from the start
    is_real: bool = True  # else nothing is spent, and nothing need survive a crash


AGENT = GeneratorKind("agent", sends_requests=True, has_bounded_cost=True, always_hands_in_files=True)
COMMAND = GeneratorKind("command", always_hands_in_files=True)
FUNCTION = GeneratorKind("function")
DRY_RUN = GeneratorKind("dry run", has_bounded_cost=True, is_real=False)
