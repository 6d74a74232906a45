"""A verdict on a game, and the evidence for it."""

from pydantic import BaseModel, ConfigDict

from pytest_spike.core.actions import Play

# Raise it with each correction to the judge or the builder's tools. It is recorded, and stops no resume.
REVISION = 5

NO_GAME = "extract"  # the stage of a failure in which the model handed in nothing to judge

Box = tuple[float, float, float, float]  # x, y, width, height


class Verdict(BaseModel):
    """Whether a game passes. The fields from `gate` on say where one failed, as its record does."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    passed: bool
    reasons: list[str] = []
    gates: dict[str, bool | None] = {}  # None: it was not reached
    gate: str | None = None
    stage: str | None = None
    system: str | None = None
    detail: str = ""
    box: Box | None = None
    goal: str | None = None  # that the game had to reach


class Judgement(BaseModel):
    """A verdict with its evidence."""

    model_config = ConfigDict(defer_build=True, ser_json_bytes="base64", val_json_bytes="base64")

    verdict: Verdict
    seed: int
    moves: list[str] = []  # in words, over all the gates
    play: Play | None = None  # the last one, which for a failure is the one that led to it
    warnings: list[str] = []  # console errors, blocked requests, dialogs
    notes: list[str] = []  # what could not be tried, or could not be told
    screenshots: dict[str, bytes] = {}
    libraries: list[str] = []  # the addresses of those that it loaded
    lacking: list[str] = []  # the libraries that it asked for and did not get in that version, as npm names them
    browser: str = ""
    fonts: list[str] = []  # the common families that the machine has
    browser_seconds: float = 0  # without the wait for a browser
