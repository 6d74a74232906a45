"""A verdict with its evidence."""

from pydantic import BaseModel, ConfigDict

from pytest_spike.core.verdict import Verdict


class Judgement(BaseModel):
    model_config = ConfigDict(defer_build=True)

    verdict: Verdict
    seed: int
    moves: list[str] = []
    warnings: list[str] = []  # console errors, blocked requests, dialogs
    notes: list[str] = []  # cases that the design put out of reach
    screenshots: dict[str, bytes] = {}
