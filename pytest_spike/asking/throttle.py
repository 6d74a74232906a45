"""When a request may go: first requests alone, designs at a pace, and fewer for an endpoint that asks for it. Pure."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from pytest_spike.core.config import Limits
from pytest_spike.llm.profiles import Profile

_KEY_TRIAL_SECONDS = 5  # a bad key is refused sooner than this, and a slow model must not hold up the others
_TRIAL_BUILDS = 2  # at once, until a whole reply has shown that the server's window and tool parser will do


@dataclass
class _Host:
    """One endpoint. `window` is how many requests it takes at once."""

    in_flight: int = 0
    window: float = math.inf
    resume_at: float = 0.0
    answers: int = 0


class Throttle:
    """Paces the requests of a run.

    A wrong key, id or parameter fails once, since a model's first design and first build each go
    alone.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._hosts: dict[str, _Host] = defaultdict(_Host)
        self._in_flight: Counter[tuple[str, bool]] = Counter()  # by model, and whether they are designs
        self._answers: Counter[tuple[str, bool]] = Counter()
        self._key_trials: dict[tuple[str, str], float] = {}  # until when a key's first request goes alone
        self._sound_builders: set[str] = set()
        self._designs = 0
        self._next_design = 0.0

    def delay(self, profile: Profile, is_design: bool, now: float) -> float:
        """The seconds until a request may go; infinite if it must wait for another request."""
        host = self._hosts[profile.host]
        kind = (profile.name, is_design)

        if self._in_flight[kind] and not self._answers[kind]:
            return math.inf
        if not is_design and profile.name not in self._sound_builders and self._in_flight[kind] >= _TRIAL_BUILDS:
            return math.inf
        if host.in_flight >= host.window:
            return math.inf
        if is_design and self._designs >= self._limits.design_concurrency:
            return math.inf

        not_before = host.resume_at
        if host.in_flight:
            key_trial = self._key_trials.get((profile.host, profile.key), 0)
            not_before = max(not_before, key_trial)
        if is_design:
            not_before = max(not_before, self._next_design)
        return max(0, not_before - now)

    def sent(self, profile: Profile, is_design: bool, now: float) -> None:
        self._count(profile, is_design, 1)
        self._key_trials.setdefault((profile.host, profile.key), now + _KEY_TRIAL_SECONDS)
        if is_design:
            self._next_design = now + self._limits.design_interval

    def ended(self, profile: Profile, is_design: bool) -> None:
        self._count(profile, is_design, -1)

    def _count(self, profile: Profile, is_design: bool, step: int) -> None:
        self._hosts[profile.host].in_flight += step
        self._in_flight[profile.name, is_design] += step
        if is_design:
            self._designs += step

    def answering(self, profile: Profile, is_design: bool) -> None:
        """Note that a reply has begun, which shows that the key and the request are good."""
        self._answers[profile.name, is_design] += 1
        self._key_trials[profile.host, profile.key] = 0
        host = self._hosts[profile.host]
        host.answers += 1
        host.window += 1 / host.window

    def built_soundly(self, model: str) -> None:
        """Note that a whole reply came, which lifts the limit on the model's trial builds."""
        self._sound_builders.add(model)

    def host_answers(self, profile: Profile) -> int:
        return self._hosts[profile.host].answers

    def model_answers(self, model: str) -> int:
        return self._answers[model, True] + self._answers[model, False]

    def has_built(self, model: str) -> bool:
        """Whether the endpoint has been seen to take this model's requests with tools."""
        return bool(self._answers[model, False])

    def slow_down(self, profile: Profile, until: float) -> None:
        """After a 429 the whole endpoint rests, then takes fewer at once, and more again with each answer."""
        host = self._hosts[profile.host]
        host.resume_at = max(host.resume_at, until)
        host.window = max(1, min(host.window, host.in_flight) // 2)
