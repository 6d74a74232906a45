"""The only place that buys a reply: replay, admission, the ledger, and retries."""

import math
import time
from dataclasses import dataclass

from pytest_spike.asking import blame, prices, terms
from pytest_spike.asking.attempt import Attempt
from pytest_spike.asking.retries import BadRequests, Retries
from pytest_spike.asking.sizing import sized
from pytest_spike.asking.stops import StopSignals
from pytest_spike.asking.throttle import Throttle
from pytest_spike.core.chat import Prompt, Reply, new_tag
from pytest_spike.core.errors import InfraFault, Outage, Paused
from pytest_spike.core.usage import Usage
from pytest_spike.experiment.plan import Plan
from pytest_spike.listener import Listener
from pytest_spike.llm import listing, served
from pytest_spike.llm.client import Client
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.profiles import Profile
from pytest_spike.money.budget import Budget, Room
from pytest_spike.store.cell_state import Progress
from pytest_spike.store.rows import Purpose, ReplyRow
from pytest_spike.store.store import Ledger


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
    tag: str

    @property
    def is_design(self) -> bool:
        """Reviews are paced and counted with the designs."""
        return self.purpose != "build"

    @property
    def depth(self) -> int:
        """How far its cell has come."""
        if self.is_design:
            return -1
        return self.prompt.turn


@dataclass
class _Attempts:
    """How many of the attempts that the limit of this name allows are used."""

    name: str
    limit: int
    used: int = 0


class ModelService:
    """Answers a cell's requests from the ledger, and buys those that the ledger has not seen."""

    def __init__(
        self, client: Client, plan: Plan, ledger: Ledger, budget: Budget, stops: StopSignals, listener: Listener
    ) -> None:
        self.throttle = Throttle(plan.limits)
        self._client = client
        self._ledger = ledger
        self._budget = budget
        self._stops = stops
        self._profiles = plan.profiles
        self._limits = plan.limits
        self._listener = listener
        self._usd_cny = plan.settings.experiment.usd_cny
        self._surcharge: dict[str, float] = {}  # by model: the most that a stated cost was over the listed one
        self._warned_of_cache: set[str] = set()
        self._bad_requests = BadRequests(len(plan.briefs))
        self._other_answers = BadRequests(briefs=1)
        self._design_attempts: dict[tuple[str, str], _Attempts] = {}

    async def ask(self, run_id: str, model: str, purpose: Purpose, key: str, prompt: Prompt) -> Reply:
        """The reply for the step `key` of a cell: the stored one, or else a new one."""
        profile = self._profiles[model]
        progress = self._ledger.state[run_id].progress or Progress()
        stored = self._stored_reply(progress, key, profile)
        if stored:
            return stored

        if progress.replies and purpose not in ("audit", "retest"):
            # A conversation keeps the tag that it began with, since its history must not change.
            tag = progress.tag
        else:
            tag = new_tag()
        counted = {row.id: row.usage for row in progress.replies.values()}
        asked = terms.with_lasting_cache(profile, self._ledger.state.slowest_reply.get(model, 0))
        if self._budget.cap is not None:
            asked = terms.with_price_limit(asked, self._usd_cny)
        body, worst = sized(asked, prompt.tagged(tag), counted)
        worst *= self._surcharge.get(model, 1)

        reply = await self._buy(_Request(run_id, profile, purpose, key, prompt, body, worst, tag))
        if self._stops.disk_is_full:  # what room there is belongs to the replies still in flight, not to evidence
            self._stops.check(model)
        return reply

    def _stored_reply(self, progress: Progress, key: str, profile: Profile) -> Reply | None:
        """The reply that was bought for this step. One that was taken for another model's counts once it is not."""
        row = progress.misnamed.get(key)
        if (
            key not in progress.replies
            and row
            and row.set_aside
            and not served.is_another_model(row.set_aside.model, profile)
        ):
            who = row.model_dump(include={"id", "run_id", "model", "purpose", "key"})
            reply = row.set_aside.model_copy(update={"id": row.id})
            self._ledger.append(ReplyRow(**who, seconds=0, reply=reply))

        if key in progress.replies:
            return progress.replies[key].reply
        return None

    def _attempts_of(self, request: _Request) -> _Attempts:
        """The count of attempts that a request draws on.

        A build request has its own. A cell's designs and reviews share theirs, so that asking
        again has an end.
        """
        if not request.is_design:
            return _Attempts("request_attempts", self._limits.request_attempts)

        purpose = request.purpose
        if purpose == "review":
            purpose = "design"
        fresh = _Attempts("design_calls", self._limits.design_calls)
        return self._design_attempts.setdefault((request.run_id, purpose), fresh)

    async def _buy(self, request: _Request) -> Reply:
        """Try a request until it is answered, or its attempts are used up."""
        profile = request.profile
        attempts = self._attempts_of(request)
        host_answers = self.throttle.host_answers(profile)
        retries = Retries(self._limits)
        fault = None

        while attempts.used < attempts.limit:
            if fault:
                await self._sleep(profile, retries.pause(fault))
                retries.failures += 1
            attempts.used += 1
            try:
                return await self._attempt_through_outage(request)
            except ProviderFault as error:
                fault = error

        if fault and fault.kind == "unreachable" and host_answers == self.throttle.host_answers(profile):
            same_host = [name for name, other in self._profiles.items() if other.host == profile.host]
            self._stops.stop("unreachable", f"the endpoint is dead ({fault}); check its address", same_host)
        cause = fault or f"no readable answer for the {request.purpose}"
        raise Outage(f"{profile.name}: {cause}; gave up at limits.{attempts.name} = {attempts.limit}")

    async def _attempt_through_outage(self, request: _Request) -> Reply:
        """Make one attempt. An outage is waited out by the clock, and all of it counts as one."""
        profile = request.profile
        retries = Retries(self._limits)
        answers_before = self.throttle.model_answers(profile.name)
        while True:
            try:
                reply = await self._attempt(request)
            except ProviderFault as fault:
                self._give_up_if_hopeless(request, fault)
                if not retries.is_outage(fault, host_has_answered=self.throttle.host_answers(profile) > 0):
                    raise

                left = retries.outage_left(time.monotonic())
                if left <= 0:
                    raise self._outage_lasts(profile, fault, answers_before) from None
                longest = max(left, fault.retry_after or 0)
                await self._sleep(profile, min(retries.pause(fault), longest))
                retries.failures += 1
            else:
                self._bad_requests.answered(profile.name, request.depth)
                self._other_answers.answered(profile.name, request.depth)
                return reply

    def _outage_lasts(self, profile: Profile, fault: ProviderFault, answers_before: int) -> InfraFault:
        lasted = f"{fault}; still so after limits.outage_minutes ({self._limits.outage_minutes:g})"
        if self.throttle.model_answers(profile.name) == answers_before:
            self._stops.stop("unreachable", f"{profile.host}: {lasted}; run the same command later", [profile.name])
        return Outage(f"{profile.name}: {lasted}")

    def _give_up_if_hopeless(self, request: _Request, fault: ProviderFault) -> None:
        """Raise if trying again cannot help, and stop the model if its other cells would fail too."""
        profile = request.profile
        entry = self._ledger.state[request.run_id]
        stop = blame.stop_for(fault, profile, self._profiles, self._limits)
        if stop:
            self._stops.stop(*stop)
            raise Outage(f"{profile.name}: {stop[1]}")

        if fault.kind == "invalid":
            # A cell that an earlier run shelved may carry its trouble in its own history, so it proves nothing.
            is_fresh = not (entry.shelved and entry.shelved.status == "infra_fail")
            if is_fresh and self._bad_requests.refused(profile.name, entry.cell, request.depth):
                reason = f"{profile.host} refuses its requests ({fault}); {blame.fix_for(fault, profile)}"
                self._stops.stop("refused", reason, [profile.name])
            raise InfraFault(f"{profile.name}: {fault}; {blame.fix_for(fault, profile)}")

        if fault.kind == "other_model":
            told = f"{fault}; {blame.fix_for(fault, profile)}"
            if self._other_answers.refused(profile.name, entry.cell, request.depth):
                self._stops.stop("model", told, [profile.name])
            raise Outage(f"{profile.name}: {told}")

        if fault.kind == "oversized":
            raise InfraFault(f"{profile.name}: {fault}")

    async def _spoiled(self, request: _Request, reply: Reply, usage: Usage | None) -> ProviderFault | None:
        """The fault that keeps a whole reply from counting, or None."""
        profile = request.profile
        cap = min(profile.max_tokens, profile.server_max_tokens or profile.max_tokens)
        fault = blame.another_models_reply(reply, profile)
        if not fault:
            fault = blame.servers_doing(reply, usage, request.prompt, cap)
        if not fault and listing.may_truncate(profile):
            window = await listing.ollama_window(self._client, profile)
            fault = blame.silent_truncation(window, usage)
        return fault

    def _learn_from(self, request: _Request, usage: Usage, cost: float | None) -> None:
        """Note a cost over the list price, and warn of a cache that is not used."""
        profile = request.profile
        if profile.tariff and cost:
            listed = profile.tariff.cost(usage)
            if listed and cost > listed:
                known = self._surcharge.get(profile.name, 1)
                self._surcharge[profile.name] = max(cost / listed, known)

        is_uncached = profile.is_claude and request.prompt.turn > 1 and not (usage.cached or usage.cache_write)
        if is_uncached and profile.name not in self._warned_of_cache:
            self._warned_of_cache.add(profile.name)
            fix = 'through a gateway, use api = "messages"'
            self._listener.warn(f"{profile.name} reads nothing from its cache, so each turn pays in full; {fix}")

    async def _sleep(self, profile: Profile, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not self._stops.reason(profile.name):
            await self._stops.wait(until - time.monotonic())

    async def _admit(self, request: _Request) -> None:
        """Wait until the budget and the throttle let a request go. Raises `Paused` on a stop."""
        entry = self._ledger.state[request.run_id]
        model = request.profile.name
        while True:
            self._stops.check(model)
            if entry.cell and not entry.record:  # a stopped model's cells buy no reviews
                self._stops.check(entry.cell.model)

            room = self._budget.room_for_request(request.run_id, request.worst)
            if room is Room.NEVER:
                reason = (
                    f"the budget of {self._budget.currency.text(self._budget.cap)} has no room for a request that "
                    f"could cost {self._budget.currency.text(request.worst)}; raise --budget to go on"
                )
                self._stops.stop("budget", reason, [model], only_new_cells=True)
                raise Paused(reason)

            delay = math.inf
            if room is Room.NOW:
                delay = self.throttle.delay(request.profile, request.is_design, time.monotonic())
            if not delay:
                return
            if math.isinf(delay):
                await self._stops.wait()
            else:
                await self._stops.wait(delay)

    async def _attempt(self, request: _Request) -> Reply:
        """Send a request once, and record in the ledger how it ended."""
        profile = request.profile
        await self._admit(request)

        attempt = Attempt(self._ledger, request.run_id, profile, request.purpose, request.key, self._usd_cny)
        attempt.open(request.worst, request.tag)
        self.throttle.sent(profile, request.is_design, time.monotonic())

        def on_begun() -> None:
            self.throttle.answering(profile, request.is_design)
            self._stops.notify()

        try:
            reply, usage = await self._client.send(profile, request.body, request.run_id, on_begun)
            spoiled = await self._spoiled(request, reply, usage)
            if not spoiled and not request.is_design:
                self.throttle.built_soundly(profile.name)
        except ProviderFault as fault:
            if profile.api == "ollama":  # which does not name the window that was asked of it
                fault.window = profile.window
            own = blame.models_own_doing(fault, request.purpose, request.prompt)
            if own:
                return attempt.answered(own, fault.usage, billed=fault.billed)
            attempt.failed(str(fault), fault.usage, billed=fault.billed)
            if fault.kind == "rate" and not blame.asks_too_long_a_wait(fault, self._limits):
                pause = Retries(self._limits).pause(fault)
                self.throttle.slow_down(profile, time.monotonic() + pause)
            raise
        except Exception as error:  # without a reply row, its reservation would block the budget
            attempt.failed(f"harness fault: {type(error).__name__}", None, billed=True)
            raise
        finally:
            self.throttle.ended(profile, request.is_design)
            self._stops.notify()

        if spoiled:
            attempt.set_aside(reply, usage, spoiled)
            raise spoiled
        if usage:
            charge = prices.charge(prices.tariff_for(reply, profile, self._usd_cny), usage, self._usd_cny)
            self._learn_from(request, usage, charge.yuan)
        return attempt.answered(reply, usage, billed=True)
