"""From a template's name to the template."""

import importlib

from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import nearest
from pytest_spike.templates.base import BaseTemplate

_BUILT_IN = {"business-sim": "business_sim.template"}


def get(name: str) -> BaseTemplate:
    if name not in _BUILT_IN:
        raise Refusal(f"Unknown template {name!r}; {nearest(name, _BUILT_IN)}")
    template: BaseTemplate = importlib.import_module(f"{__package__}.{_BUILT_IN[name]}").TEMPLATE
    return template
