"""Reaching a goal: a search proposes a play, and the replay decides."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from pytest_spike.browser.controls import Controls
from pytest_spike.browser.search.session import Found, Search
from pytest_spike.browser.tab import tidy
from pytest_spike.core.actions import Play
from pytest_spike.core.package import Files
from pytest_spike.core.text import digest, one_line
from pytest_spike.gates.goals import Goal
from pytest_spike.gates.proof import Proof, film_of

_SOUGHT = {
    "win": "no win and no next level was found",
    "score": "no way was found to raise a readable score twice, and past what no input gives",
    "lose": "no way to lose was found",
}


class Attempt(NamedTuple):
    """How a try for a goal ended. If it is not reached, `why_not` says how far the search got."""

    is_reached: bool
    was_claimed: bool  # by the search
    why_not: str
    film: bytes
    last_picture: bytes
    lines_read: list[str]


async def attempt(controls: Controls, files: Files, goal: Goal, frames: int) -> Attempt:
    """Search from where the game is, and leave it at the goal, or else at the end of the best attempt."""
    await controls.let_go()
    start = controls.play.model_copy(update={"actions": list(controls.play.actions)})
    search = Search(controls, files, start, goal.for_search())
    # Each way takes fewer short cuts than the one before, which may have misled the search.
    ways: list[Callable[[int], Awaitable[Found]]] = [
        partial(search.by_restoring, skips_painting=True),
        partial(search.by_restoring, skips_painting=False),
        search.by_replaying,
    ]
    # A gate is run again if frames went unpainted. That changes nothing that a search finds.
    findings: list[Found] = controls.tab.searches.setdefault(_key(start, goal, frames), [])

    for number, way in enumerate(ways):
        if number == len(findings):
            if findings and findings[-1].cannot_restore and way is not ways[-1]:
                findings.append(findings[-1])
            else:
                left = frames - sum(each.spent for each in findings)
                findings.append(await way(max(left, frames // 4)))
        found = findings[number]
        if found.cannot_restore:
            continue
        proof = Proof(controls, start, goal, found)
        is_reached = await proof.holds()
        if is_reached or not found.claim:
            break

    was_claimed = any(each.claim for each in findings)
    why_not = ""
    if not is_reached:
        why_not = _why_not(goal, found, proof, controls, was_claimed=was_claimed)
    lines = [line for look in proof.looks for line in look.lines]
    return Attempt(is_reached, was_claimed, why_not, film_of(proof.pictures), proof.pictures[-1], lines)


def _key(start: Play, goal: Goal, frames: int) -> str:
    moves = start.model_dump(exclude={"actions": {"__all__": {"painted"}}})
    return digest(moves, goal.name, frames)


def _why_not(goal: Goal, found: Found, proof: Proof, controls: Controls, *, was_claimed: bool) -> str:
    screen = f"after the best attempt the screen reads: {one_line(' | '.join(proof.looks[-1].lines), 200) or 'nothing'}"
    if was_claimed:
        return (
            f"the game's own text reaches the goal {goal.name}, but a player cannot read that it does: "
            "the words are hidden, covered, too faint or outside the window, or an error stops the game first"
        )

    minutes = found.frames / controls.tab.setup.fps / 60
    sought = _SOUGHT.get(goal.kind, f"the goal {goal.name} was not reached")
    parts = [f"{sought} in {minutes:,.0f} minutes of play"]
    extent = found.extent
    if extent:
        where = f"the player stayed between x = {extent.left:.0f} and {extent.right:.0f}"
        if extent.has_y and extent.top < extent.bottom:
            where += f", and never got above y = {extent.top:.0f} or below y = {extent.bottom:.0f}"
        parts.append(where)
    if found.best_score is not None:
        parts.append(f"the best score was {found.best_score:g}")
    if found.first_error:
        parts.append(f"on some paths the page threw {tidy(found.first_error).partition(' at ')[0]}")
    return "; ".join([*parts, screen])
