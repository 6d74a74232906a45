"""From flags and config to a plan of cells."""

import contextlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pytest_spike.core.briefs import MANY, Brief
from pytest_spike.core.cells import Cell, repeats
from pytest_spike.core.config import BatchConfig, Limits, ModelSettings, Settings, settle_ceiling
from pytest_spike.core.contender import Contender, TemplateFacts
from pytest_spike.core.errors import Refusal
from pytest_spike.core.money import Currency, in_yuan
from pytest_spike.core.records import Source
from pytest_spike.core.text import digest, one_line, redact
from pytest_spike.experiment import kinds, names
from pytest_spike.experiment import settings as settings_file
from pytest_spike.experiment.entrants import entrants
from pytest_spike.gates.briefs_file import start_of
from pytest_spike.gates.template import Template
from pytest_spike.genres import catalog
from pytest_spike.llm.profiles import Profile
from pytest_spike.store.paths import BatchPaths
from pytest_spike.store.replay import read_runs
from pytest_spike.store.rows import RunRow
from pytest_spike.system.importing import project_root
from pytest_spike.system.privacy import Privacy, keys_in_data, keys_in_environment, without_keys, without_paths

DEFAULT_FILES = {"real": "spike-runs.jsonl", "scripted": "demo.jsonl", "synthetic": "dry-run.jsonl"}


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
    whole_briefs: dict[str, Brief]
    cells: list[Cell]
    paths: BatchPaths
    facts: TemplateFacts
    worded: dict[str, Template]  # for the contenders that have a prompt of their own
    origin: str | None = None  # the batch that this one was judged again from

    @cached_property
    def briefs(self) -> dict[str, str]:
        """The text of each, by its name."""
        return {name: brief.text for name, brief in self.whole_briefs.items()}

    def template_for(self, model: str) -> Template:
        """The template as one contender is told of it."""
        return self.worded.get(model, self.template)

    @property
    def limits(self) -> Limits:
        return self.settings.limits

    @property
    def currency(self) -> Currency:
        return self.settings.experiment.shown_in

    @property
    def budget_yuan(self) -> float | None:
        """The budget that this run's flag gives, if any."""
        given = self.config.budget
        if isinstance(given, str):
            return in_yuan(given, self.settings.experiment.usd_cny)
        return given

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
        worded = self.worded.get(profile.name)
        prompts = None
        if self.kind.always_hands_in_files or self.template.name not in catalog.NAMES:
            prompts = self.template.prompts_hash
        return Contender(
            source=self.source,
            generator="a runner" if self.runner else "built-in",
            runner=self.runner and self.runner.name,
            prompts=prompts,
            scaffold=self.template.scaffold_hash,
            libraries=self.template.libraries.offered() if self.template.libraries else [],
            thinking_budget=config.thinking_budget,
            max_iters=config.max_iters,
            no_design=not config.do_design,
            one_shot=config.one_shot,
            own_prompt=digest(worded.prompt)[:16] if worded else None,
            own_thinking_budget=self.own_settings[profile.name].thinking_budget,
            reviewer=config.reviewer and self.profiles[config.reviewer].id,
            judged_again_from=self.origin,
            id=profile.id,
            params=_compared_params(profile),
            max_tokens=profile.max_tokens,
        )

    def with_caps(self, caps: Mapping[str, int]) -> "Plan":
        """The same plan, with these reply caps for these models."""
        capped = {name: replace(self.profiles[name], max_tokens=cap) for name, cap in caps.items()}
        return replace(self, profiles=self.profiles | capped)


def _compared_params(profile: Profile) -> dict[str, Any]:
    """A model's parameters, with its thinking by style, since the words for that differ between the wire formats."""
    style = "none"
    if profile.params.keys() & {"thinking", "reasoning", "reasoning_effort", "enable_thinking", "think"}:
        style = profile.thinking
    params = json.loads(json.dumps({"thinking": style, **profile.own_params}, default=str))
    return dict(without_keys(params))


def _surface_of(records: Path) -> str:
    """The judge version of a file's first record. Whatever is wrong with the file is told when all of it is read."""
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
    """The absolute path of the records file that --out names."""
    try:
        out = given.expanduser().absolute()
        if out.is_dir() or out.stem in ("", ".", ".."):
            raise Refusal(f"--out {given} is a folder. Name a records file, such as {given / 'batch.jsonl'}.")
    except (OSError, RuntimeError, ValueError) as error:
        raise Refusal(f"--out is not a usable path ({one_line(str(error), 100)}). Name another file.") from None
    return out


def _source(config: BatchConfig, settings: Settings, runner: Runner | None) -> Source:
    if config.dry_run:
        return "synthetic"
    if not runner and entrants(config, settings, False, []).are_scripted:
        return "scripted"
    return "real"


def _check_generator(config: BatchConfig, runner: Runner | None) -> None:
    if config.one_shot and runner:
        raise Refusal("--one-shot asks a model itself, so it cannot go with a runner. Leave one of them out.")
    if config.one_shot and (config.reviewer or config.publish):
        raise Refusal("--one-shot has no design step to review. Leave out --reviewer and --publish.")
    if config.prompts and runner and not config.runner_command:
        raise Refusal("A --runner function is sent no prompt. Leave out --prompts, or use --runner-command.")


def _check_starts(briefs: Mapping[str, Brief], template: Template) -> None:
    for brief in {each.start: each for each in briefs.values() if each.start}.values():
        problem = template.package_problem({**template.scaffold, **start_of(brief)})
        if problem:
            raise Refusal(f"The brief {brief.name} starts from a game over the limits of {template.name}: {problem}.")


def _privacy(config: BatchConfig, settings: Settings) -> Privacy:
    """A Privacy that knows every key that the flags and the config hold or name."""
    models = settings.models.values()
    typed = [config.runner_command, *(own.params for own in models), *(own.base_url for own in models)]
    return Privacy([*keys_in_data(typed), *keys_in_environment(os.environ, (own.key_env or "" for own in models))])


def _runner(config: BatchConfig, settings: Settings, given: Runner | None) -> Runner | None:
    """The user's generator, whether it is a function or a command."""
    if not config.runner_command:
        return given
    if given:
        raise Refusal("--runner and --runner-command are two generators. Give one.")
    keys = _privacy(config, settings).keys
    return Runner(without_paths(redact(config.runner_command, keys)))


def _with_default_repeats(config: BatchConfig, template: Template, earlier: list[RunRow]) -> BatchConfig:
    """The default of --n is lower for a file of many briefs, and higher under --settle if a budget limits the cost."""
    if "n" in config.model_fields_set:
        return config
    briefs_in_file = len(template.briefs) if template.has_briefs_file else 0
    has_budget = config.budget is not None or (earlier and earlier[-1].budget is not None)
    if config.settle and has_budget:
        return config.model_copy(update={"n": settle_ceiling(briefs_in_file)})
    if briefs_in_file >= MANY:
        return config.model_copy(update={"n": 1})
    return config


def _check_size(config: BatchConfig, limits: Limits) -> None:
    size = len(config.models) * len(config.variants) * config.n
    if size > limits.max_cells:
        raise Refusal(f"The plan has {size:,} cells, over limits.max_cells ({limits.max_cells:,}). Lower --n.")


def _cells(config: BatchConfig) -> list[Cell]:
    cells = []
    for model in config.models:
        for variant in config.variants:
            cells += repeats(config.game_id_prefix, model, variant, config.n)
    return cells


def make(config: BatchConfig, runner: Runner | None = None) -> Plan:
    """Resolve the flags and the config file into a plan, or refuse them."""
    root = project_root()
    settings = settings_file.load(config.config_file, root)
    runner = _runner(config, settings, runner)
    if config.settle and not 0 < settings.experiment.target_pass_rate < 1:
        raise Refusal("--settle needs an experiment.target_pass_rate above 0 and below 1, such as 0.5.")

    _check_generator(config, runner)
    source = _source(config, settings, runner)
    paths = BatchPaths(records_path(config.out_path or root / "results" / DEFAULT_FILES[source]))
    earlier = read_runs(paths.ledger)
    models = entrants(config, settings, runner is not None, earlier)
    template = catalog.load(_template_reference(config, settings, paths, earlier), config.libraries)
    template = template.with_briefs(config.briefs)
    briefs = names.briefs(config.variants, template, settings)
    config = _with_default_repeats(config, template, earlier)
    _check_starts(briefs, template)
    resolved = {
        "models": models.builders,
        "variants": list(briefs),
        "reviewer": models.reviewer,
        "auditor": models.auditor,
        "out_path": paths.records,
        "template": template.reference,
    }
    config = config.model_copy(update=resolved)

    _check_size(config, settings.limits)
    _check_second_opinions(config, models.profiles, runner)
    if models.reviewer and not template.design:
        raise Refusal(f"--reviewer and --publish work on designs, and {template.name} has no design stage.")
    if config.publish and template.recipe:
        raise Refusal(f"--publish takes games with no build step, and {template.name} has one. Leave --publish out.")

    plan = Plan(
        config=config,
        settings=settings,
        template=template,
        source=source,
        runner=runner,
        profiles=models.profiles,
        own_settings=models.own_settings,
        whole_briefs=briefs,
        cells=_cells(config),
        paths=paths,
        facts=template.facts(settings.limits.search_frames),
        worded={name: template.with_prompt(file) for name, file in models.prompts.items()},
    )
    _ = [each.prompt for each in plan.worded.values()]  # so that one which cannot be read is refused now
    return plan
