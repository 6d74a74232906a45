"""A verdict with its evidence."""

from pydantic import BaseModel, ConfigDict

from pytest_spike.core.verdict import Verdict


class Judgement(BaseModel):
    """What one play of a game found."""

    model_config = ConfigDict(defer_build=True, ser_json_bytes="base64", val_json_bytes="base64")

    verdict: Verdict
    seed: int
    moves: list[str] = []
    warnings: list[str] = []  # console errors, blocked requests, dialogs
    notes: list[str] = []  # what could not be tried, or could not be told
    screenshots: dict[str, bytes] = {}
    browser_seconds: float = 0  # without the wait for a browser
