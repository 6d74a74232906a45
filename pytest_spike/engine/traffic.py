"""When a request may go: the first-answer rule, the pace of designs, and an endpoint that has asked for less."""

import math
from collections import defaultdict
from dataclasses import dataclass

from pytest_spike.core.config import Limits
from pytest_spike.llm.profiles import Profile


@dataclass
class _Host:
    in_flight: int = 0
    window: float = math.inf
    resume_at: float = 0.0
    answers: int = 0


class Traffic:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._hosts: dict[str, _Host] = defaultdict(_Host)
        self._in_flight: dict[str, int] = defaultdict(int)
        self._answered: set[str] = set()
        self._designs = 0
        self._next_design = 0.0

    def delay(self, profile: Profile, is_design: bool, now: float) -> float:
        """0 if it may go now; infinite if it must wait for another request."""
        host = self._hosts[profile.host]
        probing = profile.name not in self._answered and self._in_flight[profile.name]  # a wrong key fails once
        if probing or host.in_flight >= host.window or (is_design and self._designs >= self._limits.design_concurrency):
            return math.inf
        return max(0, host.resume_at - now, (self._next_design - now) * is_design)

    def sent(self, profile: Profile, is_design: bool, now: float) -> None:
        self._count(profile, is_design, 1)
        if is_design:
            self._next_design = now + self._limits.design_interval

    def ended(self, profile: Profile, is_design: bool) -> None:
        self._count(profile, is_design, -1)

    def _count(self, profile: Profile, is_design: bool, step: int) -> None:
        self._hosts[profile.host].in_flight += step
        self._in_flight[profile.name] += step
        self._designs += step * is_design

    def answering(self, profile: Profile) -> None:
        self._answered.add(profile.name)
        host = self._hosts[profile.host]
        host.answers += 1
        host.window += 1 / host.window

    def answers(self, profile: Profile) -> int:
        return self._hosts[profile.host].answers

    def slow_down(self, profile: Profile, until: float) -> None:
        """After a 429 the whole endpoint rests, then takes fewer at once, and more again with each answer."""
        host = self._hosts[profile.host]
        host.resume_at = max(host.resume_at, until)
        host.window = max(1, min(host.window, host.in_flight) // 2)
