"""A verdict with its evidence."""

from pydantic import BaseModel, ConfigDict

from pytest_spike.core.verdict import Verdict

# Raise it with each correction to the judge or the builder's tools. It is recorded, and stops no resume.
REVISION = 3


class Judgement(BaseModel):
    """What one play of a game found."""

    model_config = ConfigDict(defer_build=True, ser_json_bytes="base64", val_json_bytes="base64")

    verdict: Verdict
    seed: int
    moves: list[str] = []
    warnings: list[str] = []  # console errors, blocked requests, dialogs
    notes: list[str] = []  # what could not be tried, or could not be told
    screenshots: dict[str, bytes] = {}
    browser: str = ""
    fonts: list[str] = []  # the common families that the machine has
    browser_seconds: float = 0  # without the wait for a browser
