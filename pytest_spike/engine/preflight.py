"""What is checked before every launch. None of it is billed."""

import asyncio
import os
import platform
import socket
import sys
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from pytest_spike.browser.pool import Pool
from pytest_spike.core.cells import Cell
from pytest_spike.core.errors import InfraFault, Refusal
from pytest_spike.core.text import duration, yuan
from pytest_spike.core.usage import Tariff
from pytest_spike.engine import machine
from pytest_spike.engine.forecast import Forecast
from pytest_spike.engine.machine import Finding
from pytest_spike.engine.plan import Plan
from pytest_spike.llm import gateway, profiles
from pytest_spike.llm.client import Client
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.profiles import Profile

_ENDPOINT_SECONDS = 2


def models_needed(plan: Plan, todo: list[Cell]) -> list[str]:
    config = plan.config
    names = [*(cell.model for cell in todo), config.reviewer, config.auditor if config.publish else None]
    return list(dict.fromkeys(filter(None, names)))


async def connect(plan: Plan, todo: list[Cell], client: Client, demo_url: str | None) -> dict[str, Profile]:
    """The profiles of the models that this run will ask, with their addresses, keys and prices."""
    connected = {}
    listings: dict[str, object] = {}
    group, rate = plan.settings.experiment.gateway_group, plan.settings.experiment.usd_cny
    for name in models_needed(plan, todo):
        planned = plan.profiles[name]
        profile = replace(planned, base_url=demo_url) if demo_url else profiles.connect(planned, os.environ)
        own_price = profile.tariff and profile.tariff.note == profiles.CONFIGURED
        if group and profile.key_env == profiles.GATEWAY_KEY and not own_price:
            url = profile.base_url.removesuffix("/v1") + "/api/pricing"
            try:
                listings[url] = listings.get(url) or (await client.get(profile, url, 10))[1]
            except ProviderFault as fault:
                raise Refusal(
                    f"Cannot read the prices of {profile.host} ({fault}). Check {profiles.GATEWAY_URL}."
                ) from None
            price = gateway.price_of(listings[url], profile.id, group)
            profile = replace(profile, tariff=Tariff.of(price, rate, f"from the gateway, for the group {group}"))
        connected[name] = profile
    return connected


async def _endpoint(client: Client, profile: Profile) -> Finding:
    url = profile.url.removesuffix("/messages").removesuffix("/chat/completions") + "/models"
    try:
        status, _ = await client.get(profile, url, _ENDPOINT_SECONDS)
    except ProviderFault as fault:
        return Finding("warn", f"the endpoint {profile.host} does not answer ({fault})")
    if status == 401:
        return Finding(
            "warn", f"the endpoint {profile.host} refuses the key in {profile.key_env or 'key_env'} (HTTP 401)"
        )
    return Finding("ok", f"the endpoint {profile.host} answers" + f", and {profile.key_env} is set" * bool(profile.key))


async def _browser(plan: Plan, pool: Pool) -> list[Finding]:
    letters = "".join(
        dict.fromkeys(c for brief in plan.briefs.values() for c in brief if c.isalpha() and not c.isascii())
    )
    try:
        facts = await pool.run({"kind": "describe", "text": letters[:40]})
    except InfraFault as fault:
        return [Finding("refuse", str(fault))]
    found = [Finding("ok", f"Chromium {facts['version']} starts")]
    if not facts["sandboxed"]:
        found.append(
            Finding("warn", "Chromium's sandbox cannot start here (it never can as root), so games run without it")
        )
    if not facts["fonts"]:
        found.append(
            Finding(
                "warn", "no font has the briefs' letters, so items may look alike; install one, such as fonts-noto-cjk"
            )
        )
    return found


def _money_and_time(
    plan: Plan, used: dict[str, Profile], budget: float | None, spent: float, expected: Forecast
) -> list[Finding]:
    found, formal = [], plan.settings.experiment.status == "formal"
    if formal and not plan.settings.experiment.purpose.strip():
        found.append(Finding("refuse", "A formal batch needs a purpose. Set experiment.purpose in the config."))
    for name in (name for name, profile in used.items() if not profile.tariff):
        cure = f"Set models.{name}.price in the config"
        if formal or (budget is not None and plan.uses_agent):
            found.append(
                Finding(
                    "refuse", f"{name} has no price, which {'a formal batch' if formal else '--budget'} needs. {cure}."
                )
            )
        elif plan.uses_agent:
            found.append(Finding("warn", f"{name} has no price, so its cost will be unknown. {cure}"))
    if budget is not None and not plan.uses_agent:
        found.append(Finding("warn", "with a runner the budget only stops new cells, so those in flight can pass it"))
    if budget is not None and expected.yuan and spent + expected.yuan > budget:
        found.append(
            Finding(
                "warn", f"the forecast is over what is left of the budget of {yuan(budget)}; the batch may stop short"
            )
        )
    if expected.seconds > (limit := plan.limits.batch_minutes * 60):
        found.append(
            Finding(
                "warn",
                f"the forecast is over limits.batch_minutes ({duration(limit)}); run again to go on after the pause",
            )
        )
    return found


async def run(
    plan: Plan,
    todo: list[Cell],
    used: dict[str, Profile],
    *,
    client: Client,
    pool: Pool,
    local_browsers: int,
    budget: float | None,
    spent: float,
    expected: Forecast,
) -> list[Finding]:
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("pytest-spike", "pytest", "playwright"))
    found = [
        Finding(
            "ok",
            f"Python {platform.python_version()} ({sys.executable}) in {Path.cwd()} "
            f"on {socket.gethostname()}; {versions}",
        ),
        machine.writable(plan.paths),
        machine.disk(plan.paths, 20 + len(todo) * (2 if plan.uses_agent else 0.02)),
        machine.memory(local_browsers if plan.uses_agent else 0),
        machine.load(),
        *_money_and_time(plan, used, budget, spent, expected),
    ]
    if not plan.uses_agent or any(finding.level == "refuse" for finding in found):
        return found  # a runner may bring its own verdicts, so its browser starts only when it is needed
    found += machine.other_browsers()
    if plan.source == "real" and any(profile.is_local for profile in used.values()):
        found.append(machine.accelerators())
    found += await _browser(plan, pool)
    if not any(finding.level == "refuse" for finding in found):
        endpoints = {(profile.host, profile.key): profile for profile in used.values()}
        found += await asyncio.gather(*(_endpoint(client, profile) for profile in endpoints.values()))
    return found
