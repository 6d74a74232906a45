"""The only place that buys a reply: replay, admission, the budget, the ledger, and retries."""

import math
import random
import re
import time
import uuid
from collections import Counter
from collections.abc import Mapping

from pytest_spike.core.chat import Prompt, Reply
from pytest_spike.core.config import Limits
from pytest_spike.core.errors import InfraFault, Paused
from pytest_spike.core.text import yuan
from pytest_spike.core.usage import Usage
from pytest_spike.engine import rules
from pytest_spike.engine.stops import Stops
from pytest_spike.engine.traffic import Traffic
from pytest_spike.ledger.rows import Purpose, ReplyRow, RequestRow
from pytest_spike.ledger.store import Ledger
from pytest_spike.llm.client import Client, encode
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.profiles import Profile


def _is_models_overflow(purpose: Purpose, key: str, fault: ProviderFault) -> bool:
    """Not while the request holds only our own words, and the room that we ask for the reply is what does not fit."""
    return purpose == "build" and not (key.endswith(":start") and re.search("completion|max_tokens", str(fault)))


class ModelService:
    def __init__(
        self, client: Client, profiles: Mapping[str, Profile], limits: Limits, ledger: Ledger, stops: Stops
    ) -> None:
        self.short_of_money = 0  # requests that are waiting for others to turn out cheaper than their worst case
        self._client, self._profiles, self._limits = client, profiles, limits
        self._ledger, self._stops = ledger, stops
        self._traffic = Traffic(limits)
        self._design_calls: Counter[tuple[str, str]] = Counter()

    async def ask(self, run_id: str, model: str, purpose: Purpose, key: str, prompt: Prompt) -> Reply:
        progress = self._ledger.state[run_id].progress
        if progress and key in progress.replies and (stored := progress.replies[key].reply):
            return stored
        profile, limits = self._profiles[model], self._limits
        body = encode(prompt, profile)
        allowance = (run_id, "design" if purpose == "review" else purpose)
        answers, attempt, last = self._traffic.answers(profile), 0, None
        while (
            (attempt < limits.request_attempts)
            if purpose == "build"
            else (self._design_calls[allowance] < limits.design_calls)
        ):
            if last:
                await self._back_off(profile, last, attempt)
            attempt += 1
            self._design_calls[allowance] += 1
            try:
                return await self._attempt(run_id, profile, purpose, key, body)
            except ProviderFault as fault:
                self._give_up_if_hopeless(profile, last := fault)
        if last and last.kind == "unreachable" and answers == self._traffic.answers(profile):
            same_host = [name for name, other in self._profiles.items() if other.host == profile.host]
            self._stops.trip("unreachable", f"the endpoint is dead ({last}); check its address", same_host)
        limit = "request_attempts" if purpose == "build" else "design_calls"
        cause = last or f"no readable answer for the {purpose}"
        raise InfraFault(f"{model}: {cause}; gave up at limits.{limit} = {getattr(limits, limit)}")

    def _give_up_if_hopeless(self, profile: Profile, fault: ProviderFault) -> None:
        if fault.kind in ("key", "funds"):
            cure = f"check {profile.key_env or 'key_env'}" if fault.kind == "key" else "add funds"
            sharing = [name for name, p in self._profiles.items() if (p.key, p.host) == (profile.key, profile.host)]
            cause = "refused the key" if fault.kind == "key" else "says that the funds or quota are used up"
            self._stops.trip(fault.kind, f"{profile.host} {cause} ({fault}); {cure}", sharing)
        elif fault.kind == "model":
            reason = f"{profile.host} does not serve {profile.id} ({fault}); check the model's id and base_url"
            self._stops.trip("model", reason, [profile.name])
        elif (fault.retry_after or 0) > self._limits.request_seconds:
            self._stops.trip(
                "unreachable", f"{profile.host} asks for a wait of {fault.retry_after:.0f} s ({fault})", [profile.name]
            )
        elif fault.kind == "overflow":
            raise InfraFault(f"{profile.name}: {fault}; give the model a larger context, or lower --max-tokens")
        elif fault.kind != "invalid":
            return
        raise InfraFault(f"{profile.name}: {fault}")

    def _pause_for(self, fault: ProviderFault, attempt: int) -> float:
        backoff = min(60, self._limits.retry_seconds * 2 ** (attempt - 1)) * random.uniform(0.75, 1)
        return max(fault.retry_after or 0, backoff)

    async def _back_off(self, profile: Profile, fault: ProviderFault, attempt: int) -> None:
        until = time.monotonic() + self._pause_for(fault, attempt)
        while (left := until - time.monotonic()) > 0 and not self._stops.reason(profile.name):
            await self._stops.wait(left)

    def _money(self, worst: float) -> str:
        state = self._ledger.state
        if state.budget is None:
            return "now"
        spent = rules.spent(state, {name: profile.tariff for name, profile in self._profiles.items()})
        return rules.affordable(state.budget, spent, sum(row.worst_yuan for row in state.in_flight.values()), worst)

    async def _admit(self, run_id: str, profile: Profile, is_design: bool, worst: float) -> None:
        state = self._ledger.state
        while True:
            self._stops.check(profile.name)
            if (cell := state[run_id].cell) and not state[run_id].record:  # a stopped model's cells buy no reviews
                self._stops.check(cell.model)
            money = self._money(worst)
            if money == "never":
                reason = (
                    f"the budget of {yuan(state.budget)} has no room for a request that could cost {yuan(worst)}; "
                    "raise --budget to go on"
                )
                self._stops.trip("budget", reason, [profile.name], only_new_cells=True)
                raise Paused(reason)
            delay = self._traffic.delay(profile, is_design, time.monotonic()) if money == "now" else math.inf
            if not delay:
                return
            self.short_of_money += money == "later"
            try:
                await self._stops.wait(None if math.isinf(delay) else delay)
            finally:
                self.short_of_money -= money == "later"

    async def _attempt(self, run_id: str, profile: Profile, purpose: Purpose, key: str, body: bytes) -> Reply:
        tariff, is_design = profile.tariff, purpose != "build"
        worst = tariff.worst_case(len(body), profile.max_tokens) if tariff else 0.0
        await self._admit(run_id, profile, is_design, worst)
        request = RequestRow(id=uuid.uuid4().hex, run_id=run_id, model=profile.name, purpose=purpose, worst_yuan=worst)
        self._ledger.append(request)
        self._traffic.sent(profile, is_design, started := time.monotonic())

        def begun() -> None:
            self._traffic.answering(profile)
            self._stops.notify()

        def land(reply: Reply | None, usage: Usage | None, billed: bool, error: str | None = None) -> None:
            cost = tariff.cost(usage) if tariff and usage else None
            self._ledger.append(
                ReplyRow(
                    **request.model_dump(include={"id", "run_id", "model", "purpose"}),
                    key=key,
                    seconds=round(time.monotonic() - started, 3),
                    usage=usage,
                    cost_yuan=cost,
                    uncertain_yuan=worst if billed and not usage else 0,
                    reply=reply,
                    error=error,
                )
            )

        try:
            reply, usage = await self._client.send(profile, body, run_id, begun)
            land(reply := reply.model_copy(update={"id": request.id}), usage, True)
            return reply
        except ProviderFault as fault:
            # These two are the model's doing, so they are kept as its reply.
            if fault.kind == "refusal" or (fault.kind == "overflow" and _is_models_overflow(purpose, key, fault)):
                reply = Reply(id=request.id, finish=fault.kind, text=str(fault))
                land(reply, fault.usage, fault.billed)
                return reply
            land(None, fault.usage, fault.billed, str(fault))
            if fault.kind == "rate" and (fault.retry_after or 0) <= self._limits.request_seconds:
                self._traffic.slow_down(profile, time.monotonic() + self._pause_for(fault, 1))
            raise
        except Exception as error:
            if request.id in self._ledger.state.in_flight:  # else its reservation would block the budget
                land(None, None, True, f"harness fault: {type(error).__name__}")
            raise
        finally:
            self._traffic.ended(profile, is_design)
            self._stops.notify()
