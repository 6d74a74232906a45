"""The scripted models. Their skills and prices are made up, and say nothing about any real model."""

from typing import NamedTuple

from pytest_spike.core.config import Api, ModelSettings, Price

NAME = "demo"
REVIEWER = "demo-reviewer"
AUDITOR = "demo-auditor"


class Scripted(NamedTuple):
    """One scripted model."""

    api: Api
    price: float  # yuan per million input tokens; output costs four times as much
    fates: str = ""  # cycled over the cells: Clean, Repaired after a check, Fixed in the fix round, Kept wrong


BUILDERS = {
    "demo-pro": Scripted("chat", 9, "CRCCFCCCRCCCCCK"),
    "demo-flash": Scripted("messages", 2, "RCKRCFCRCKCCCCC"),
    "demo-tiny": Scripted("chat", 0.8, "KRKKCKKKKK"),
}
ALL = BUILDERS | {REVIEWER: Scripted("chat", 2), AUDITOR: Scripted("messages", 2)}


def settings(name: str) -> ModelSettings:
    api, price, _ = ALL[name]
    return ModelSettings(api=api, price=Price(input=price, cached=price / 10, output=price * 4))
