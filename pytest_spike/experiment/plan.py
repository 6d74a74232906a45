"""From flags and config to a plan of cells."""

import contextlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pytest_spike.core.cells import Cell, repeats
from pytest_spike.core.config import SETTLE_CEILING, BatchConfig, Limits, ModelSettings, Settings
from pytest_spike.core.contender import Contender, TemplateFacts
from pytest_spike.core.errors import Refusal
from pytest_spike.core.money import Currency, in_yuan
from pytest_spike.core.records import Source
from pytest_spike.core.text import one_line, redact
from pytest_spike.demo import models as demo
from pytest_spike.experiment import kinds, names
from pytest_spike.experiment import settings as settings_file
from pytest_spike.gates.template import Template
from pytest_spike.genres import catalog
from pytest_spike.llm import price_lists, profiles
from pytest_spike.llm.profiles import BUILT_IN, Profile
from pytest_spike.store.paths import BatchPaths
from pytest_spike.store.replay import read_runs
from pytest_spike.store.rows import RunRow
from pytest_spike.system.importing import project_root
from pytest_spike.system.privacy import Privacy, keys_in_data, keys_in_environment, without_keys, without_paths

DEFAULT_FILES = {"real": "spike-runs.jsonl", "scripted": "demo.jsonl", "synthetic": "dry-run.jsonl"}
_ROLES = ("prove", "cheap", "baseline")


class Runner(NamedTuple):
    """A generator of the user's. The name of a function that was passed in is too loose to bind a batch."""

    name: str
    binds: bool = True


@dataclass(frozen=True)
class Plan:
    """All that is settled about a run before it touches the ledger, the network or a browser."""

    config: BatchConfig  # with names resolved and in run order
    settings: Settings
    template: Template
    source: Source
    runner: Runner | None
    profiles: dict[str, Profile]  # the reviewer's and the auditor's too
    own_settings: dict[str, ModelSettings]  # what the config says of each of those
    briefs: dict[str, str]
    cells: list[Cell]
    paths: BatchPaths
    facts: TemplateFacts
    origin: str | None = None  # the batch that this one was judged again from

    @property
    def limits(self) -> Limits:
        return self.settings.limits

    @property
    def currency(self) -> Currency:
        return self.settings.experiment.shown_in

    @property
    def budget_yuan(self) -> float | None:
        """As this run's flag gives it."""
        given = self.config.budget
        return in_yuan(given, self.settings.experiment.usd_cny) if isinstance(given, str) else given

    @cached_property
    def privacy(self) -> Privacy:
        return _privacy(self.config, self.settings)

    @property
    def kind(self) -> kinds.GeneratorKind:
        if self.config.dry_run:
            return kinds.DRY_RUN
        if self.config.runner_command:
            return kinds.COMMAND
        if self.runner:
            return kinds.FUNCTION
        return kinds.AGENT

    @cached_property
    def contenders(self) -> dict[str, Contender]:
        return {name: self._contender(self.profiles[name]) for name in self.config.models}

    def _contender(self, profile: Profile) -> Contender:
        config = self.config
        prompts = None
        if self.kind.always_hands_in_files or self.template.name not in catalog.NAMES:
            prompts = self.template.prompts_hash
        return Contender(
            source=self.source,
            generator="a runner" if self.runner else "built-in",
            runner=self.runner and self.runner.name,
            prompts=prompts,
            scaffold=self.template.scaffold_hash,
            thinking_budget=config.thinking_budget,
            max_iters=config.max_iters,
            no_design=not config.do_design,
            reviewer=config.reviewer and self.profiles[config.reviewer].id,
            judged_again_from=self.origin,
            id=profile.id,
            params=_compared_params(profile),
            max_tokens=profile.max_tokens,
        )

    def with_caps(self, caps: Mapping[str, int]) -> "Plan":
        capped = {name: replace(self.profiles[name], max_tokens=cap) for name, cap in caps.items()}
        return replace(self, profiles=self.profiles | capped)


def _compared_params(profile: Profile) -> dict[str, Any]:
    """A model's parameters, with its thinking by style, since the words for that differ between the wire formats."""
    style = "none"
    if profile.params.keys() & {"thinking", "reasoning", "reasoning_effort", "enable_thinking"}:
        style = profile.thinking
    params = json.loads(json.dumps({"thinking": style, **profile.own_params}, default=str))
    return dict(without_keys(params))


def _surface_of(records: Path) -> str:
    """That of a file's first record. Whatever is wrong with the file is told when the whole of it is read."""
    with contextlib.suppress(OSError, ValueError, AttributeError), records.open("rb") as file:
        return str(json.loads(file.readline()).get("surface"))
    return ""


def _template_reference(config: BatchConfig, settings: Settings, paths: BatchPaths, runs: list[RunRow]) -> str:
    """The template that the flag names, or else the batch's own, or else the config's."""
    if "template" in config.model_fields_set:
        return config.template
    if runs:
        return runs[-1].template.reference
    name = _surface_of(paths.records).partition("/")[0]
    if name in catalog.NAMES:
        return name
    return settings.experiment.template


def _profile(base: Profile, own: ModelSettings, config: BatchConfig, rate: float, runner: Runner | None) -> Profile:
    max_tokens = config.max_tokens
    if "max_tokens" not in config.model_fields_set:
        max_tokens = own.max_tokens or (max_tokens if runner else base.max_tokens)
    profile = profiles.resolve(base, own, usd_cny=rate, max_tokens=max_tokens, thinking_budget=config.thinking_budget)
    if config.dry_run and not profile.tariff:  # a real run looks there too, after the endpoint's own list
        return replace(profile, tariff=price_lists.from_genai_prices(profile.id, profile.provider, rate))
    return profile


def _run_order(profile: Profile) -> tuple[int, int]:
    built_in = list(BUILT_IN)
    return _ROLES.index(profile.role), built_in.index(profile.name) if profile.name in built_in else len(built_in)


def _builder_words(config: BatchConfig, runner: Runner | None) -> list[str]:
    words = names.words(config.models)
    if not words and config.dry_run:
        return list(BUILT_IN)[:3]
    if not words:
        raise Refusal("No model is named, so there is nothing to run. Give --models, such as --models demo.")
    return [
        name for word in words for name in (demo.BUILDERS if word.casefold() == demo.NAME and not runner else [word])
    ]


def _second_opinion(word: str | None, stand_in: str, wanted: bool, models: names.ModelNames) -> str | None:
    if word is None:
        return stand_in if wanted else None
    return stand_in if word.casefold() == demo.NAME else models.name_of(word)


def _check_second_opinions(config: BatchConfig, used: Mapping[str, Profile], runner: Runner | None) -> None:
    reviewer, auditor = config.reviewer, config.auditor
    if config.publish and not (reviewer and auditor):
        raise Refusal("--publish needs both --reviewer MODEL and --auditor MODEL.")
    if reviewer and auditor and used[reviewer].id == used[auditor].id:
        raise Refusal(f"The auditor must be a different model from the reviewer, but both are {used[reviewer].id}.")
    if config.unfreeze and not config.publish:
        raise Refusal("--unfreeze goes with --publish.")
    if runner and reviewer:
        raise Refusal("--reviewer and --publish work on the built-in builder's designs, not with --runner.")


def records_path(given: Path) -> Path:
    try:
        out = given.expanduser().absolute()
        if out.is_dir() or out.stem in ("", ".", ".."):
            raise Refusal(f"--out {given} is a folder. Name a records file, such as {given / 'batch.jsonl'}.")
    except (OSError, RuntimeError, ValueError) as error:
        raise Refusal(f"--out is not a usable path ({one_line(str(error), 100)}). Name another file.") from None
    return out


def _source(config: BatchConfig, runner: Runner | None) -> Source:
    if config.dry_run:
        return "synthetic"
    if not runner and any(word.casefold() in (demo.NAME, *demo.ALL) for word in names.words(config.models)):
        return "scripted"
    return "real"


def _privacy(config: BatchConfig, settings: Settings) -> Privacy:
    """It knows every key that the flags and the config hold or name."""
    models = settings.models.values()
    typed = [config.runner_command, *(own.params for own in models), *(own.base_url for own in models)]
    return Privacy([*keys_in_data(typed), *keys_in_environment(os.environ, (own.key_env or "" for own in models))])


def make(config: BatchConfig, runner: Runner | None = None) -> Plan:
    root = project_root()
    settings = settings_file.load(config.config_file, root)
    if config.runner_command:
        if runner:
            raise Refusal("--runner and --runner-command are two generators. Give one.")
        runner = Runner(without_paths(redact(config.runner_command, _privacy(config, settings).keys)))
    if config.settle and not 0 < settings.experiment.target_pass_rate < 1:
        raise Refusal("--settle needs an experiment.target_pass_rate above 0 and below 1, such as 0.5.")
    paths = BatchPaths(records_path(config.out_path or root / "results" / DEFAULT_FILES[_source(config, runner)]))
    earlier = read_runs(paths.ledger)
    has_budget = config.budget is not None or (earlier and earlier[-1].budget is not None)
    if config.settle and has_budget and "n" not in config.model_fields_set:
        config = config.model_copy(update={"n": SETTLE_CEILING})
    kept_names = [name for run in earlier for name in run.models]
    models = names.ModelNames(settings, dry_run=config.dry_run, has_runner=runner is not None, kept=kept_names)

    builders = list(dict.fromkeys(map(models.name_of, _builder_words(config, runner))))
    scripted = not runner and any(name in demo.ALL for name in builders)
    reviewer = _second_opinion(config.reviewer or None, demo.REVIEWER, scripted and config.publish, models)
    auditor = _second_opinion(config.auditor or None, demo.AUDITOR, scripted and config.publish, models)
    own = {name: models.settings_of(name) for name in (*builders, reviewer, auditor) if name}
    used = {
        name: _profile(models.base_of(name), own[name], config, settings.experiment.usd_cny, runner) for name in own
    }
    builders.sort(key=lambda name: _run_order(used[name]))
    source = _source(config, runner)
    if not runner and not config.dry_run and any((name in demo.ALL) != scripted for name in used):
        raise Refusal("Scripted and real models cannot share a batch. Run --models demo by itself.")

    template = catalog.load(_template_reference(config, settings, paths, earlier))
    briefs = names.briefs(config.variants, template, settings)
    size = len(builders) * len(briefs) * config.n
    if size > settings.limits.max_cells:
        raise Refusal(f"The plan has {size:,} cells, over limits.max_cells ({settings.limits.max_cells:,}). Lower --n.")
    resolved = {"models": builders, "variants": list(briefs), "reviewer": reviewer, "auditor": auditor}
    config = config.model_copy(update=resolved | {"out_path": paths.records, "template": template.reference})
    _check_second_opinions(config, used, runner)
    if reviewer and not template.design:
        raise Refusal(f"--reviewer and --publish work on designs, and {template.name} has no design stage.")
    prefix = config.game_id_prefix
    cells = [cell for model in builders for variant in briefs for cell in repeats(prefix, model, variant, config.n)]
    return Plan(config, settings, template, source, runner, used, own, briefs, cells, paths, template.facts())
