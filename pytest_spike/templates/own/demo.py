"""What the scripted models hand in for a template that has no design stage."""

import contextlib
import random

from pytest_spike.core.package import Files
from pytest_spike.templates.base import Slip


class SampleDemo:
    """A sample game, or in its place a page that is no game."""

    def __init__(self, sample: Files) -> None:
        self._files = {}
        for path, content in sample.items():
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
