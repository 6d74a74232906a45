"""Each model's address, key and price. They are settled once in a run, before anything is forecast or bought.

The price is the first of: the config's, the cost that the endpoint states with a reply, a gateway's list, the built-in
one, and that of genai-prices. A price that none of them has is unknown.
"""

import asyncio
import os
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from pytest_spike.core.chat import Reply
from pytest_spike.core.config import Experiment
from pytest_spike.core.errors import Refusal
from pytest_spike.core.usage import Tariff, Usage
from pytest_spike.experiment.plan import Plan
from pytest_spike.llm import gateway, listing, price_lists, profiles
from pytest_spike.llm.client import Client
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.listing import Listing
from pytest_spike.llm.profiles import Profile

_LISTING_SECONDS = 10
STATED = "endpoint"


class Charge(NamedTuple):
    """What a reply cost in yuan, and where that price came from."""

    yuan: float | None = None
    source: str | None = None


def charge(tariff: Tariff | None, usage: Usage | None, usd_cny: float) -> Charge:
    """What a reply cost: by the config's price, else as the endpoint states, else by the tariff."""
    if not usage:
        return Charge()

    listed = Charge()
    if tariff:
        listed = Charge(tariff.cost(usage), tariff.source)

    is_placeholder = usage.stated_usd == 0 and listed.yuan
    if usage.stated_usd is None or is_placeholder or listed.source == "config":
        return listed
    return Charge(usage.stated_usd * usd_cny, STATED)


def tariff_for(reply: Reply | None, profile: Profile, usd_cny: float) -> Tariff | None:
    """An offline list may price an alias as the model that it used to stand for, so the one that answered counts."""
    if reply and reply.model != profile.id and profile.tariff and profile.tariff.source == "genai-prices":
        return price_lists.from_genai_prices(reply.model, profile.provider, usd_cny) or profile.tariff
    return profile.tariff


class _Connector:
    """Fetches each endpoint's lists at most once."""

    def __init__(self, client: Client, experiment: Experiment) -> None:
        self._client = client
        self._experiment = experiment
        self._listings: dict[tuple[str, str, str], asyncio.Task[Listing]] = {}
        self._gateway_prices: object = None

    def listing(self, profile: Profile) -> asyncio.Task[Listing]:
        key = (profile.base_url, profile.api, profile.key)
        if key not in self._listings:
            self._listings[key] = asyncio.create_task(listing.fetch(self._client, profile))
        return self._listings[key]

    async def _gateway_tariff(self, profile: Profile, group: str) -> Tariff:
        if self._gateway_prices is None:
            url = profile.base_url.removesuffix("/v1") + "/api/pricing"
            try:
                _, self._gateway_prices = await self._client.get(profile, url, _LISTING_SECONDS)
            except ProviderFault as fault:
                fix = f"Check {profiles.GATEWAY_URL}."
                raise Refusal(f"Cannot read the prices of {profile.host} ({fault}). {fix}") from None

        price = gateway.price_of(self._gateway_prices, profile.id, group)
        return Tariff.of(price, self._experiment.usd_cny, "gateway", f"from the gateway, for the group {group}")

    async def _tariff(self, profile: Profile, listed: Listing) -> Tariff | None:
        group = self._experiment.gateway_group
        rate = self._experiment.usd_cny
        if profile.tariff and profile.tariff.source == "config":
            return profile.tariff
        if group and profile.key_env == profiles.GATEWAY_KEY:
            return await self._gateway_tariff(profile, group)

        prices = listed.prices(profile.id)
        if prices:
            return Tariff.in_tiers(prices, rate, "gateway", f"from the list of {profile.host}")
        return profile.tariff or price_lists.from_genai_prices(profile.id, profile.provider, rate)

    async def completed(self, profile: Profile, rivals: frozenset[str]) -> Profile:
        """The profile with its price, its limits and its other names filled in."""
        listed = await self.listing(profile)
        abilities = await listing.abilities(self._client, profile, listed)
        return replace(
            profiles.with_thinking(profile, abilities.efforts),
            tariff=await self._tariff(profile, listed),
            window=abilities.window,
            server_max_tokens=listed.longest_reply(profile.id),
            served_as=(*profile.served_as, *listed.aliases(profile.id)),
            rivals=rivals,
            listed_beside=frozenset(listed.entries),
        )


async def connect(
    plan: Plan, names: Iterable[str], client: Client, earlier_ids: Iterable[str] = (), demo_url: str | None = None
) -> tuple[Plan, dict[str, Listing]]:
    """The plan with these models ready to be asked, and what each one's endpoint lists."""
    routed = []
    for name in names:
        profile = plan.profiles[name]
        if demo_url:
            routed.append(replace(profile, base_url=demo_url))
        else:
            routed.append(profiles.connect(profile, os.environ))

    connector = _Connector(client, plan.settings.experiment)
    listings = await asyncio.gather(*map(connector.listing, routed))
    rivals = frozenset(profile.id for profile in plan.profiles.values()).union(earlier_ids)
    connected = {profile.name: await connector.completed(profile, rivals) for profile in routed}

    listed = dict(zip(connected, listings, strict=True))
    return replace(plan, profiles=plan.profiles | connected), listed
