"""From the models and prompts that a run names to its contenders, each with a profile."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pytest_spike.core.config import BatchConfig, ModelSettings, Settings
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import name_key
from pytest_spike.demo import models as demo
from pytest_spike.experiment import names
from pytest_spike.llm import price_lists, profiles
from pytest_spike.llm.profiles import BUILT_IN, Profile
from pytest_spike.store.rows import RunRow

_ROLES = ("prove", "cheap", "baseline")


def _profile(base: Profile, own: ModelSettings, config: BatchConfig, rate: float, has_runner: bool) -> Profile:
    if "max_tokens" in config.model_fields_set:
        max_tokens = config.max_tokens
    elif own.max_tokens:
        max_tokens = own.max_tokens
    elif has_runner:
        max_tokens = config.max_tokens
    else:
        max_tokens = base.max_tokens

    profile = profiles.resolve(base, own, usd_cny=rate, max_tokens=max_tokens, thinking_budget=config.thinking_budget)
    if config.dry_run and not profile.tariff:  # a real run looks there too, after the endpoint's own list
        return replace(profile, tariff=price_lists.from_genai_prices(profile.id, profile.provider, rate))
    return profile


def _run_order(profile: Profile) -> tuple[int, int]:
    built_in = list(BUILT_IN)
    place = len(built_in)
    if profile.name in built_in:
        place = built_in.index(profile.name)
    return _ROLES.index(profile.role), place


def _builder_words(config: BatchConfig, has_runner: bool) -> list[str]:
    words = names.words(config.models)
    if not words and config.dry_run:
        return list(BUILT_IN)[:3]
    if not words:
        raise Refusal("No model is named, so there is nothing to run. Give --models, such as --models demo.")

    builders: list[str] = []
    for word in words:
        if word.casefold() == demo.NAME and not has_runner:
            builders += demo.BUILDERS
        else:
            builders.append(word)
    return builders


def _second_opinion(word: str | None, stand_in: str, wanted: bool, models: names.ModelNames) -> str | None:
    """The name of the reviewer or the auditor. `stand_in` is the scripted one."""
    if word is None:
        return stand_in if wanted else None
    if word.casefold() == demo.NAME:
        return stand_in
    return models.name_of(word)


class Entrants(NamedTuple):
    """The models of a run. `builders` are in run order."""

    builders: list[str]
    reviewer: str | None
    auditor: str | None
    profiles: dict[str, Profile]
    own_settings: dict[str, ModelSettings]
    prompts: dict[str, Path]  # of the builders that have their own
    are_scripted: bool


def _prompts_by_stem(files: list[Path]) -> dict[str, Path]:
    stems: dict[str, Path] = {}
    for file in dict.fromkeys(files):
        if file.is_dir():
            raise Refusal(f"{file} is a folder, but --prompts took it for a prompt. Put it before the flags.")
        for stem, other in stems.items():
            if name_key(stem) == name_key(file.stem):
                raise Refusal(f"The prompts {other} and {file} would both be called {stem}. Rename one.")
        stems[file.stem] = file
    return stems


def entrants(config: BatchConfig, settings: Settings, has_runner: bool, earlier: list[RunRow]) -> Entrants:
    kept_names = [name for run in earlier for name in run.models]
    known = names.ModelNames(settings, dry_run=config.dry_run, has_runner=has_runner, kept=kept_names)
    builders = list(dict.fromkeys(map(known.name_of, _builder_words(config, has_runner))))
    scripted = not has_runner and any(known.original_of(name) in demo.ALL for name in builders)
    reviewer = _second_opinion(config.reviewer or None, demo.REVIEWER, scripted and config.publish, known)
    auditor = _second_opinion(config.auditor or None, demo.AUDITOR, scripted and config.publish, known)

    rate = settings.experiment.usd_cny
    own = {name: known.settings_of(name) for name in (*builders, reviewer, auditor) if name}
    used = {name: _profile(known.base_of(name), own[name], config, rate, has_runner) for name in own}
    builders.sort(key=lambda name: _run_order(used[name]))

    if (
        not has_runner
        and not config.dry_run
        and any((known.original_of(name) in demo.ALL) != scripted for name in used)
    ):
        raise Refusal("Scripted and real models cannot share a batch. Run --models demo by itself.")

    prompts = {}
    for model in builders:
        for stem, file in _prompts_by_stem(config.prompts).items():
            name = f"{model}+{stem}"
            prompts[name] = file
            used[name] = replace(used[model], name=name, typed_as=model)
            own[name] = own[model]
    builders = list(prompts) or builders
    used = {name: profile for name, profile in used.items() if name in (*builders, reviewer, auditor)}
    return Entrants(builders, reviewer, auditor, used, own, prompts, scripted)
