"""From the names that a user types to models and briefs. Letter case does not matter."""

import re
from collections.abc import Iterable, Mapping

from pytest_spike.core.config import ModelSettings, Settings
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import nearest
from pytest_spike.demo import models as demo
from pytest_spike.llm.profiles import ALIASES, BUILT_IN
from pytest_spike.templates.base import BaseTemplate


def words(given: Iterable[str]) -> list[str]:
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


def briefs(wanted: Iterable[str], template: BaseTemplate, settings: Settings) -> dict[str, str]:
    """The named briefs, or with none named the template's own."""
    spellings = _spellings(template.briefs, template.brief_aliases)
    keys = _config_keys(settings.variants, spellings, "variants")
    known = {**template.briefs, **{name: settings.variants[key] for name, key in keys.items()}}
    chosen = {}
    for word in words(wanted) or template.briefs:
        if word.casefold() not in spellings:
            choices = nearest(word, [*known, *template.brief_aliases])
            raise Refusal(f"Unknown variant {word!r}; {choices} [variants] in the config adds one.")
        name = spellings[word.casefold()]
        chosen[name] = known[name]
    return chosen


class ModelNames:
    """The models that a name can stand for. With `any_name`, one that nothing defines is a model too."""

    def __init__(self, settings: Settings, *, any_name: bool) -> None:
        self._settings = settings
        self._any_name = any_name
        self._spellings = _spellings([*BUILT_IN, *demo.ALL], ALIASES)
        self._keys = _config_keys(settings.models, self._spellings, "models")

    def name_of(self, word: str) -> str:
        if word.casefold() not in self._spellings and not self._any_name:
            choices = [*BUILT_IN, *self._keys, demo.NAME, *([] if len(word) > 9 else ALIASES)]
            raise Refusal(f"Unknown model {word!r}; {nearest(word, choices)} [models.NAME] in the config adds one.")
        return self._spellings.setdefault(word.casefold(), word)

    def settings_of(self, name: str) -> ModelSettings:
        own = self._settings.models[self._keys[name]] if name in self._keys else ModelSettings()
        if name in demo.ALL:
            return demo.settings(name).model_copy(update={key: getattr(own, key) for key in own.model_fields_set})
        return own
