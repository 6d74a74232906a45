"""From flags and config to a plan of cells. It reads no ledger, so every worker collects the same tests."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pytest_spike import templates
from pytest_spike.core.cells import BRIEFS, VARIANT_ALIASES, Cell, repeats
from pytest_spike.core.config import BatchConfig, Limits, ModelSettings, Settings
from pytest_spike.core.errors import Refusal
from pytest_spike.core.records import Source
from pytest_spike.core.text import nearest, one_line
from pytest_spike.demo import models as demo
from pytest_spike.engine import settings as settings_file
from pytest_spike.ledger.paths import BatchPaths
from pytest_spike.llm import profiles
from pytest_spike.llm.profiles import ALIASES, BUILT_IN, Profile
from pytest_spike.templates.template import Template

DEFAULT_FILES = {"real": "spike-runs.jsonl", "scripted": "demo.jsonl", "synthetic": "dry-run.jsonl"}


@dataclass(frozen=True)
class Plan:
    config: BatchConfig  # with names resolved and in run order
    settings: Settings
    template: Template
    source: Source
    runner: str | None  # how a generator of the user's is named; "" for a function with no name to go by
    profiles: dict[str, Profile]  # the reviewer's and the auditor's too
    briefs: dict[str, str]
    cells: list[Cell]
    paths: BatchPaths

    @property
    def limits(self) -> Limits:
        return self.settings.limits

    @property
    def uses_agent(self) -> bool:
        return self.source != "synthetic" and self.runner is None


def _words(given: Iterable[str]) -> list[str]:
    return [word for text in given for word in re.split(r"[\s,，、]+", text) if word]


def _spellings(names: Iterable[str], aliases: Mapping[str, str]) -> dict[str, str]:
    return {word.casefold(): name for word, name in (*((name, name) for name in names), *aliases.items())}


def _by_name(table: Mapping[str, object], spellings: dict[str, str], what: str) -> dict[str, str]:
    """The config's key for each name. New names are added to `spellings`."""
    keys: dict[str, str] = {}
    for key in table:
        if _words([key]) != [key]:
            raise Refusal(f"In the config, the name {what}.{key!r} has a space or a comma. Rename it.")
        name = spellings.setdefault(key.casefold(), key)
        if keys.setdefault(name, key) != key:
            raise Refusal(f"In the config, {what}.{keys[name]} and {what}.{key} are the same. Keep one.")
    return keys


def _briefs(config: BatchConfig, settings: Settings) -> dict[str, str]:
    spellings = _spellings(BRIEFS, VARIANT_ALIASES)
    known = BRIEFS | {
        name: settings.variants[key] for name, key in _by_name(settings.variants, spellings, "variants").items()
    }
    wanted = _words(config.variants) or list(BRIEFS)
    for word in wanted:
        if word.casefold() not in spellings:
            raise Refusal(
                f"Unknown variant {word!r}; {nearest(word, [*known, *VARIANT_ALIASES])} "
                "[variants] in the config adds one."
            )
    return {(name := spellings[word.casefold()]): known[name] for word in wanted}


class _Catalogue:
    """The models that a name can stand for."""

    def __init__(self, config: BatchConfig, settings: Settings, any_name: bool) -> None:
        self._config, self._settings, self._any_name = config, settings, any_name
        self._spellings = _spellings([*BUILT_IN, *demo.ALL], ALIASES)
        self._keys = _by_name(settings.models, self._spellings, "models")

    def profile(self, word: str) -> Profile:
        if word.casefold() not in self._spellings and not self._any_name:
            choices = [*BUILT_IN, *self._keys, demo.NAME, *([] if len(word) > 9 else ALIASES)]
            raise Refusal(f"Unknown model {word!r}; {nearest(word, choices)} [models.NAME] in the config adds one.")
        name = self._spellings.setdefault(word.casefold(), word)
        own = self._settings.models[self._keys[name]] if name in self._keys else ModelSettings()
        if name in demo.ALL:
            own = demo.settings(name).model_copy(update={key: getattr(own, key) for key in own.model_fields_set})
        rate, config = self._settings.experiment.usd_cny, self._config
        return profiles.resolve(
            name, own, usd_cny=rate, max_tokens=config.max_tokens, thinking_budget=config.thinking_budget
        )


def _run_order(profile: Profile) -> tuple[int, int]:
    built_in = list(BUILT_IN)
    return ("prove", "cheap", "baseline").index(profile.role), built_in.index(
        profile.name
    ) if profile.name in built_in else 99


def _second_opinions(config: BatchConfig, catalogue: _Catalogue, scripted: bool) -> list[Profile | None]:
    chosen = []
    for word, stand_in in ((config.reviewer, demo.REVIEWER), (config.auditor, demo.AUDITOR)):
        use_stand_in = word.casefold() == demo.NAME if word else scripted and config.publish
        chosen.append(catalogue.profile(stand_in) if use_stand_in else catalogue.profile(word) if word else None)
    reviewer, auditor = chosen
    if config.publish and not (reviewer and auditor):
        raise Refusal("--publish needs both --reviewer MODEL and --auditor MODEL.")
    if reviewer and auditor and reviewer.id == auditor.id:
        raise Refusal(f"The auditor must be a different model from the reviewer, but both are {reviewer.id}.")
    if config.unfreeze and not config.publish:
        raise Refusal("--unfreeze goes with --publish.")
    return chosen


def _records_path(given: Path) -> Path:
    try:
        out = given.expanduser().absolute()
        if out.is_dir() or out.stem in ("", ".", ".."):
            raise Refusal(f"--out {given} is a folder. Name a records file, such as {given / 'batch.jsonl'}.")
    except (OSError, RuntimeError, ValueError) as error:
        raise Refusal(f"--out is not a usable path ({one_line(str(error), 100)}). Name another file.") from None
    return out


def make(config: BatchConfig, runner: str | None = None) -> Plan:
    root = settings_file.project_root(Path.cwd())
    settings = settings_file.load(config.config_file, root)
    template = templates.get(config.template)
    catalogue = _Catalogue(config, settings, any_name=config.dry_run or runner is not None)

    words = _words(config.models) or (list(BUILT_IN)[:3] if config.dry_run else [])
    if not words:
        raise Refusal("No model is named, so there is nothing to run. Give --models, such as --models demo.")
    words = [
        name
        for word in words
        for name in (demo.BUILDERS if word.casefold() == demo.NAME and runner is None else [word])
    ]
    builders = sorted({(profile := catalogue.profile(word)).name: profile for word in words}.values(), key=_run_order)
    scripted = runner is None and builders[0].name in demo.ALL
    reviewer, auditor = _second_opinions(config, catalogue, scripted)
    used = {profile.name: profile for profile in (*builders, reviewer, auditor) if profile}
    source: Source = "synthetic" if config.dry_run else "scripted" if scripted else "real"
    if runner is None and source != "synthetic" and any((name in demo.ALL) != scripted for name in used):
        raise Refusal("Scripted and real models cannot share a batch. Run --models demo by itself.")
    if runner is not None and reviewer:
        raise Refusal("--reviewer and --publish work on the built-in builder's designs, not with --runner.")

    briefs = _briefs(config, settings)
    if (size := len(builders) * len(briefs) * config.n) > settings.limits.max_cells:
        raise Refusal(f"The plan has {size:,} cells, over limits.max_cells ({settings.limits.max_cells:,}). Lower --n.")
    out = _records_path(config.out_path or root / "results" / DEFAULT_FILES[source])
    names = {"reviewer": reviewer and reviewer.name, "auditor": auditor and auditor.name, "out_path": out}
    config = config.model_copy(update={"models": [p.name for p in builders], "variants": [*briefs], **names})
    prefix = config.game_id_prefix
    cells = [
        cell for model in config.models for variant in briefs for cell in repeats(prefix, model, variant, config.n)
    ]
    return Plan(config, settings, template, source, runner, used, briefs, cells, BatchPaths(out))
