"""Each model's address, key and price. They are settled once in a run, before anything is forecast or bought."""

import os
from collections.abc import Iterable
from dataclasses import replace

from pytest_spike.core.errors import Refusal
from pytest_spike.core.usage import Tariff
from pytest_spike.llm import gateway, profiles
from pytest_spike.llm.client import Client
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.profiles import Profile
from pytest_spike.planning.plan import Plan

_LISTING_SECONDS = 10


class _GatewayPrices:
    """The gateway's price list, which is fetched at most once."""

    def __init__(self, client: Client, group: str, usd_cny: float) -> None:
        self._client, self._group, self._usd_cny = client, group, usd_cny
        self._listing: object = None

    async def tariff(self, profile: Profile) -> Tariff:
        if self._listing is None:
            url = profile.base_url.removesuffix("/v1") + "/api/pricing"
            try:
                _, self._listing = await self._client.get(profile, url, _LISTING_SECONDS)
            except ProviderFault as fault:
                cure = f"Check {profiles.GATEWAY_URL}."
                raise Refusal(f"Cannot read the prices of {profile.host} ({fault}). {cure}") from None
        price = gateway.price_of(self._listing, profile.id, self._group)
        return Tariff.of(price, self._usd_cny, f"from the gateway, for the group {self._group}")


async def connect(plan: Plan, names: Iterable[str], client: Client, demo_url: str | None) -> Plan:
    """The plan with these models ready to be asked."""
    experiment, connected = plan.settings.experiment, {}
    listed = _GatewayPrices(client, experiment.gateway_group, experiment.usd_cny) if experiment.gateway_group else None
    for name in names:
        planned = plan.profiles[name]
        profile = replace(planned, base_url=demo_url) if demo_url else profiles.connect(planned, os.environ)
        if listed and profile.key_env == profiles.GATEWAY_KEY and not plan.own_settings[name].price:
            profile = replace(profile, tariff=await listed.tariff(profile))
        connected[name] = profile
    return replace(plan, profiles=plan.profiles | connected)
