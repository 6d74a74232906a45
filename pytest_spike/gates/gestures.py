"""Gestures of a finger, as the actions that they are made of."""

from pytest_spike.core.actions import Action, Point, Touch, Wait

_STROKES = 5  # of a swipe


def _lift() -> list[Action]:
    return [Touch(point=None), Wait(frames=1, painted=1)]


def tap(point: Point, frames: int) -> list[Action]:
    return [Touch(point=point), Wait(frames=max(1, frames)), *_lift()]


def swipe(start: Point, end: Point, frames: int) -> list[Action]:
    pause = Wait(frames=max(1, round(frames / (_STROKES + 1))))
    actions: list[Action] = []
    for stroke in range(_STROKES + 1):
        share = stroke / _STROKES
        point = (start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share)
        actions += [Touch(point=point), pause]
    return [*actions, *_lift()]
