"""Genres. Each has its prompts, design schema, rules, player and gates."""

import importlib

from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import nearest
from pytest_spike.templates.template import Template

_MODULES = {"business-sim": "business_sim"}


def get(name: str) -> Template:
    if name not in _MODULES:
        raise Refusal(f"Unknown template {name!r}; {nearest(name, _MODULES)}")
    template: Template = importlib.import_module(f"{__name__}.{_MODULES[name]}").TEMPLATE
    return template
