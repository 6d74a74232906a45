"""From the names that a user types to models and briefs. Letter case does not matter."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from pytest_spike.core.briefs import Brief, named
from pytest_spike.core.config import ModelSettings, Settings
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import nearest, one_line
from pytest_spike.demo import models as demo
from pytest_spike.gates.template import Template
from pytest_spike.llm import thinking
from pytest_spike.llm.profiles import ALIASES, BUILT_IN, GATEWAY_URL, Profile, of_provider
from pytest_spike.llm.providers import PROVIDERS

_VENDORS = {
    "google": "gemini",
    "kimi": "moonshot",
    "claude": "anthropic",
    "grok": "xai",
    "zai": "zhipu",
    "glm": "zhipu",
}


def words(given: Iterable[str]) -> list[str]:
    """Split what was typed at spaces and commas."""
    return [word for text in given for word in re.split(r"[\s,，、]+", text) if word]


def _spellings(names: Iterable[str], aliases: Mapping[str, str]) -> dict[str, str]:
    return {name.casefold(): name for name in names} | {alias.casefold(): name for alias, name in aliases.items()}


def _config_keys(table: Iterable[str], spellings: dict[str, str], what: str) -> dict[str, str]:
    """The config's key for each name. New names are added to `spellings`."""
    keys: dict[str, str] = {}
    for key in table:
        if words([key]) != [key]:
            raise Refusal(f"In the config, the name {what}.{key!r} has a space or a comma. Rename it.")
        name = spellings.setdefault(key.casefold(), key)
        if keys.setdefault(name, key) != key:
            raise Refusal(f"In the config, {what}.{keys[name]} and {what}.{key} are the same. Keep one.")
    return keys


def known_briefs(template: Template, settings: Settings) -> dict[str, Brief]:
    """A template's briefs, with those that the config adds or replaces."""
    keys = _config_keys(settings.variants, _spellings(template.briefs, template.aliases), "variants")
    added = named({name: settings.variants[key] for name, key in keys.items()})
    return {**template.whole_briefs, **added}


def briefs(wanted: Iterable[str], template: Template, settings: Settings) -> dict[str, Brief]:
    """The named briefs, or with none named the template's own."""
    known = known_briefs(template, settings)
    spellings = _spellings(known, template.aliases)
    chosen = {}
    for word in words(wanted) or template.briefs:
        if word.casefold() not in spellings:
            choices = one_line(nearest(word, [*known, *template.aliases]), 300)
            raise Refusal(f"Unknown variant {word!r}; {choices} (The config's [variants] adds one.)")
        name = spellings[word.casefold()]
        chosen[name] = known[name]
    return chosen


class ModelNames:
    """The models that a name can stand for. In a dry run or for a runner, any name is a model."""

    def __init__(self, settings: Settings, *, dry_run: bool, has_runner: bool, kept: Collection[str] = ()) -> None:
        """A runner has names of its own. Of ours, it gets only those that its batch has `kept` from an earlier run."""
        self._settings = settings
        self._has_runner = has_runner
        self._any_name = dry_run or has_runner
        self._ours = [name for name in (*BUILT_IN, *demo.ALL) if not has_runner or name in kept]
        self._spellings = _spellings(self._ours, {alias: name for alias, name in ALIASES.items() if name in self._ours})
        self._keys = _config_keys(settings.models, self._spellings, "models")
        if has_runner:
            own = [name for name in self._keys if name not in self._ours and name not in kept]
            self._spellings = {key: name for key, name in self._spellings.items() if name not in own}
        self._keys = {name.casefold(): key for name, key in self._keys.items()}

    def name_of(self, word: str) -> str:
        """The model's name, as it is stored, for a word that was typed."""
        prefix, colon, model_id = word.partition(":")
        is_known = word.casefold() in self._spellings
        if not is_known and colon and prefix.casefold() in PROVIDERS and model_id and not self._has_runner:
            word = f"{prefix.casefold()}:{model_id}"
        elif not is_known and not self._any_name:
            raise self._unknown(word)
        return self._spellings.setdefault(word.casefold(), word)

    def _unknown(self, word: str) -> Refusal:
        with_colon = word
        if ":" not in word:
            with_colon = word.replace("/", ":", 1)
        prefix, colon, model_id = with_colon.partition(":")
        if prefix.casefold() in PROVIDERS:
            return Refusal(f"Name a model of {prefix} as {prefix}:{model_id or 'MODEL'}, not {word!r}.")
        if colon and ":" in word:
            return Refusal(
                f"Unknown provider {prefix!r} in {word!r}; {nearest(_VENDORS.get(prefix, prefix), PROVIDERS)}"
            )

        choices = [*BUILT_IN, *self._keys.values(), demo.NAME]
        if len(word) <= 9:
            choices += ALIASES
        fix = "Any other is PROVIDER:MODEL, or [models.NAME] in the config."
        return Refusal(f"Unknown model {word!r}; {nearest(word, choices)} {fix}")

    def base_of(self, name: str) -> Profile:
        """What the config's settings are laid over. A name that the config gives an address keeps that meaning."""
        original = self.original_of(name)
        if original != name:
            return replace(self.base_of(original), name=name)
        if self._has_runner and name not in self._ours:
            return Profile(name, name)
        prefix, colon, model_id = name.partition(":")
        has_gateway = bool(os.environ.get(GATEWAY_URL, "").strip())
        is_the_configs = name.casefold() in self._keys and (self.settings_of(name).base_url or has_gateway)
        if colon and prefix in PROVIDERS and not is_the_configs:
            return of_provider(name, PROVIDERS[prefix], model_id)
        return BUILT_IN.get(name) or Profile(name, name)

    def _table_of(self, name: str) -> ModelSettings:
        return self._settings.models.get(self._keys.get(name.casefold(), ""), ModelSettings())

    def _lineage(self, name: str) -> list[str]:
        """The name, its `base`, and so on."""
        lineage = [name]
        while base := self._table_of(lineage[-1]).base:
            try:
                lineage.append(self.name_of(base))
            except Refusal as refusal:
                raise Refusal(f"In models.{lineage[-1]}.base: {refusal}") from None
            if lineage[-1] in lineage[:-1]:
                raise Refusal(f"In the config, the bases go in a circle: {' to '.join(lineage)}. Remove one.")
        return lineage

    def original_of(self, name: str) -> str:
        """The model that a name stands for, with whatever settings."""
        return self._lineage(name)[-1]

    def settings_of(self, name: str) -> ModelSettings:
        """What the config says of a model, laid over what it says of its base."""
        lineage = self._lineage(name)
        settings = ModelSettings()
        if lineage[-1] in demo.ALL and lineage[-1] in self._ours:
            settings = demo.settings(lineage[-1])
        for own in map(self._table_of, reversed(lineage)):
            inherited = settings.params
            if own.thinking_budget is not None or own.thinking or thinking.is_switched_off(own.params):
                inherited = {key: value for key, value in inherited.items() if key not in thinking.KEYS}
            given = {key: getattr(own, key) for key in own.model_fields_set}
            settings = settings.model_copy(update=given | {"params": inherited | own.params})
        return settings
