"""Preflight's look at prices, the budget and the deadline."""

import math
from collections.abc import Iterator

from pytest_spike.core.text import duration
from pytest_spike.experiment.plan import Plan
from pytest_spike.money.forecast import Forecast
from pytest_spike.preflight.finding import Finding

_SPARE_TIME = 1.5  # times the forecast, in the limit that is advised


def prices(plan: Plan, asked: list[str], cap: float | None) -> Iterator[Finding]:
    """Check that each model has the price which a budget or a formal batch needs."""
    experiment = plan.settings.experiment
    is_formal = experiment.status == "formal"
    if is_formal and not experiment.purpose.strip():
        yield Finding("refuse", "A formal batch needs a purpose. Set experiment.purpose in the config.")

    for name in asked:
        profile = plan.profiles[name]
        if cap is not None and plan.kind.sends_requests and not profile.provider.caps_whole_reply:
            unseen = "the thinking that is not streamed, which no cap bounds"
            yield Finding("warn", f"the requests of {name} that are in flight can pass the budget by {unseen}")
        if profile.tariff:
            continue

        fix = f"Set models.{profile.typed_as or name}.price in the config"
        if profile.is_local:
            fix += ", with zeros if it is free"
        if is_formal:
            yield Finding("refuse", f"{name} has no price, which a formal batch needs. {fix}.")
        elif plan.kind.sends_requests and cap is not None:
            yield Finding("refuse", f"{name} has no price, which --budget needs. {fix}.")
        elif plan.kind.sends_requests:
            yield Finding(
                "warn", f"{name} has no price, so its cost will be unknown unless its endpoint states it. {fix}"
            )


def over_the_limits(plan: Plan, cap: float | None, whole: Forecast, affordable: Forecast) -> Iterator[Finding]:
    """Warn if the forecast is over the budget or the time limit."""
    given = plan.config.budget
    if isinstance(given, float) and plan.currency.code == "USD":
        yield Finding("warn", f"--budget {given:g} is in yuan; for dollars, write --budget {given:g}usd")

    if affordable.cells < whole.cells:
        yield Finding(
            "warn",
            f"the forecast is over what is left of the budget of {plan.currency.text(cap)}, which should finish about "
            f"{affordable.cells:,} of the {whole.cells:,} cells, in {duration(affordable.seconds)} or more",
        )

    minutes = plan.limits.batch_minutes
    if affordable.seconds > minutes * 60:
        advised = 10 * math.ceil(affordable.seconds * _SPARE_TIME / 600)
        yield Finding(
            "warn",
            f"the forecast is over limits.batch_minutes ({minutes:g}), when the run pauses. To finish in one run, "
            f"set batch_minutes = {advised} under [tool.spike.limits]; or run the same command again to go on",
        )
