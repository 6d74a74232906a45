"""The only place that buys a reply: replay, admission, the ledger, and retries."""

import math
import time
import uuid
from collections import Counter
from dataclasses import dataclass

from pytest_spike.core.chat import Prompt, Reply
from pytest_spike.core.errors import InfraFault, Paused
from pytest_spike.core.text import yuan
from pytest_spike.core.usage import Usage
from pytest_spike.ledger.rows import Purpose, ReplyRow, RequestRow
from pytest_spike.ledger.store import Ledger
from pytest_spike.llm.client import Client, encode
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.profiles import Profile
from pytest_spike.planning.plan import Plan
from pytest_spike.spending import blame
from pytest_spike.spending.budget import Budget, Room
from pytest_spike.spending.retries import Refusals, Retries
from pytest_spike.spending.stops import StopSignals
from pytest_spike.spending.throttle import Throttle
from pytest_spike.spending.worst_case import worst_case


@dataclass(frozen=True)
class _Request:
    """One step of a cell's conversation. It may take several attempts."""

    run_id: str
    profile: Profile
    purpose: Purpose
    key: str
    prompt: Prompt
    body: bytes
    worst: float

    @property
    def is_design(self) -> bool:
        """Reviews are paced and counted with the designs."""
        return self.purpose != "build"

    @property
    def depth(self) -> int:
        """How far its cell has come."""
        return -1 if self.is_design else self.prompt.turn


class ModelService:
    """Answers a cell's requests from the ledger, and buys those that the ledger has not seen."""

    def __init__(self, client: Client, plan: Plan, ledger: Ledger, budget: Budget, stops: StopSignals) -> None:
        self.throttle = Throttle(plan.limits)
        self._client, self._ledger, self._budget, self._stops = client, ledger, budget, stops
        self._profiles, self._limits = plan.profiles, plan.limits
        self._refusals = Refusals(len(plan.briefs))
        self._design_calls: Counter[tuple[str, str]] = Counter()

    async def ask(self, run_id: str, model: str, purpose: Purpose, key: str, prompt: Prompt) -> Reply:
        progress = self._ledger.state[run_id].progress
        replies = progress.replies if progress else {}
        stored = replies[key].reply if key in replies else None
        if stored:
            return stored
        profile = self._profiles[model]
        body = encode(prompt, profile)
        worst = worst_case(profile, prompt, len(body), {row.id: row.usage for row in replies.values()})
        reply = await self._buy(_Request(run_id, profile, purpose, key, prompt, body, worst))
        if self._stops.disk_is_full:  # what room there is belongs to the replies still in flight, not to evidence
            self._stops.check(model)
        return reply

    async def _buy(self, request: _Request) -> Reply:
        profile, retries = request.profile, Retries(self._limits)
        host_answers = self.throttle.host_answers(profile)
        allowance = (request.run_id, "design" if request.purpose == "review" else request.purpose)
        attempts = self._design_calls if request.is_design else Counter()
        limit_name = "design_calls" if request.is_design else "request_attempts"
        limit = getattr(self._limits, limit_name)
        fault, answers_before_outage = None, None
        while attempts[allowance] < limit:
            try:
                reply = await self._attempt(request)
            except ProviderFault as error:
                fault = error
            else:
                attempts[allowance] += 1
                self._refusals.answered(profile.name, request.depth)
                return reply
            self._give_up_if_hopeless(request, fault)
            pause = retries.pause(fault)
            retries.failures += 1
            if retries.is_outage(fault, host_has_answered=self.throttle.host_answers(profile) > 0):
                if answers_before_outage is None:
                    answers_before_outage = self.throttle.model_answers(profile.name)
                left = retries.outage_left(time.monotonic())
                if left <= 0:
                    raise self._outage_lasts(profile, fault, answers_before_outage)
                pause = min(pause, max(left, fault.retry_after or 0))
            else:
                attempts[allowance] += 1
            if attempts[allowance] < limit:
                await self._sleep(profile, pause)
        if fault and fault.kind == "unreachable" and host_answers == self.throttle.host_answers(profile):
            same_host = [name for name, other in self._profiles.items() if other.host == profile.host]
            self._stops.stop("unreachable", f"the endpoint is dead ({fault}); check its address", same_host)
        cause = fault or f"no readable answer for the {request.purpose}"
        raise InfraFault(f"{profile.name}: {cause}; gave up at limits.{limit_name} = {limit}")

    def _outage_lasts(self, profile: Profile, fault: ProviderFault, answers_before: int) -> InfraFault:
        lasted = f"{fault}; still so after limits.outage_minutes ({self._limits.outage_minutes:g})"
        if self.throttle.model_answers(profile.name) == answers_before:
            self._stops.stop("unreachable", f"{profile.host}: {lasted}; run the same command later", [profile.name])
        return InfraFault(f"{profile.name}: {lasted}")

    def _give_up_if_hopeless(self, request: _Request, fault: ProviderFault) -> None:
        profile, entry = request.profile, self._ledger.state[request.run_id]
        stop = blame.stop_for(fault, profile, self._profiles, self._limits)
        if stop:
            self._stops.stop(*stop)
        elif fault.kind in ("invalid", "overflow"):
            # A cell that an earlier run shelved may carry its trouble in its own history, so it proves nothing.
            is_fresh = not (entry.shelved and entry.shelved.status == "infra_fail")
            if is_fresh and self._refusals.refused(profile.name, entry.cell, request.depth):
                reason = f"{profile.host} refuses its requests ({fault}); {blame.cure_for(fault, profile)}"
                self._stops.stop("refused", reason, [profile.name])
            raise InfraFault(f"{profile.name}: {fault}; {blame.cure_for(fault, profile)}")
        elif fault.kind != "oversized":
            return
        raise InfraFault(f"{profile.name}: {fault}")

    async def _sleep(self, profile: Profile, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not self._stops.reason(profile.name):
            await self._stops.wait(until - time.monotonic())

    async def _admit(self, request: _Request) -> None:
        entry, model = self._ledger.state[request.run_id], request.profile.name
        while True:
            self._stops.check(model)
            if entry.cell and not entry.record:  # a stopped model's cells buy no reviews
                self._stops.check(entry.cell.model)
            room = self._budget.room_for_request(request.run_id, request.worst)
            if room is Room.NEVER:
                reason = (
                    f"the budget of {yuan(self._budget.cap)} has no room for a request that could cost "
                    f"{yuan(request.worst)}; raise --budget to go on"
                )
                self._stops.stop("budget", reason, [model], only_new_cells=True)
                raise Paused(reason)
            delay = math.inf
            if room is Room.NOW:
                delay = self.throttle.delay(request.profile, request.is_design, time.monotonic())
            if not delay:
                return
            await self._stops.wait(None if math.isinf(delay) else delay)

    async def _attempt(self, request: _Request) -> Reply:
        profile = request.profile
        await self._admit(request)
        row = RequestRow(
            id=uuid.uuid4().hex,
            run_id=request.run_id,
            model=profile.name,
            purpose=request.purpose,
            worst_yuan=request.worst,
        )
        started = time.monotonic()

        def on_begun() -> None:
            self.throttle.answering(profile, request.is_design)
            self._stops.notify()

        def land(reply: Reply | None, usage: Usage | None, *, billed: bool, error: str | None = None) -> None:
            self._ledger.append(
                ReplyRow(
                    **row.model_dump(include={"id", "run_id", "model", "purpose"}),
                    key=request.key,
                    seconds=round(time.monotonic() - started, 3),
                    usage=usage,
                    cost_yuan=profile.tariff.cost(usage) if profile.tariff and usage else None,
                    uncertain_yuan=request.worst if billed and not usage else 0,
                    reply=reply,
                    error=error,
                )
            )

        try:
            self._ledger.append(row)
        except InfraFault:
            land(None, None, billed=False, error="not sent, since the ledger could not be written")
            raise
        self.throttle.sent(profile, request.is_design, started)
        try:
            reply, usage = await self._client.send(profile, request.body, request.run_id, on_begun)
        except ProviderFault as fault:
            finish = blame.models_own_doing(fault, request.purpose, request.prompt)
            if finish:
                reply = Reply(id=row.id, finish=finish, text=str(fault))
                land(reply, fault.usage, billed=fault.billed)
                return reply
            land(None, fault.usage, billed=fault.billed, error=str(fault))
            if fault.kind == "rate" and not blame.asks_too_long_a_wait(fault, self._limits):
                self.throttle.slow_down(profile, time.monotonic() + Retries(self._limits).pause(fault))
            raise
        except Exception as error:  # without a reply row, its reservation would block the budget
            land(None, None, billed=True, error=f"harness fault: {type(error).__name__}")
            raise
        else:
            reply = reply.model_copy(update={"id": row.id})
            land(reply, usage, billed=True)
            return reply
        finally:
            self.throttle.ended(profile, request.is_design)
            self._stops.notify()
