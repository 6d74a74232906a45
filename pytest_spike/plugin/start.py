"""From the command line to a plan, in the main process. Whatever is wrong with the input is refused here."""

import gc
import re
from pathlib import Path

import pytest

from pytest_spike import flags
from pytest_spike.core.errors import Refusal
from pytest_spike.experiment import plan
from pytest_spike.llm.profiles import ALIASES, BUILT_IN
from pytest_spike.plugin.exit_code import Minimum
from pytest_spike.plugin.session import SpikeSession
from pytest_spike.plugin.short_names import FLAGS_OF_FILES, TYPED, is_path, values_of
from pytest_spike.system.channel import Spawned

_PYTEST_CONFIGS = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


def _refuse_paths_taken_for_names(typed: list[str]) -> None:
    names = {name.casefold() for name in ("demo", *BUILT_IN, *ALIASES)}
    for flag in ("models", "variants"):
        for word in values_of(flag, typed)[1:]:
            if is_path(word) and word.casefold() not in names:
                raise Refusal(
                    f"{word!r} is a path, but --{flag} took it for a name. Put it first: pytest {word} --{flag} ..."
                )


def _has_pytest_config(here: Path) -> bool:
    for folder in (here, *here.parents):
        for name in _PYTEST_CONFIGS:
            if (folder / name).is_file():
                return True
    return False


def _refuse_values_taken_for_paths(config: pytest.Config, typed: list[str]) -> None:
    """Refuse a flag's value that made pytest look for its settings outside the project."""
    here = config.invocation_params.dir
    found_settings = config.inipath and here.is_relative_to(config.inipath.parent)
    if not _has_pytest_config(here) or found_settings or config.option.file_or_dir:
        return

    for flag, name in (
        ("out", "--out"),
        ("config", "--spike-config"),
        *((flag, f"--{flag}") for flag in FLAGS_OF_FILES),
    ):
        for word in values_of(flag, typed):
            if is_path(word) and not Path(word).absolute().is_relative_to(here):
                raise Refusal(
                    f"pytest took {word} for a test path, and so lost this project's settings. Write {name}={word}"
                )


def _refuse_paths_for_remote_workers(config: pytest.Config) -> None:
    """Refuse test paths with a remote worker, where xdist would end with an internal error."""
    workers = getattr(config.option, "tx", None) or ()
    is_remote = any("popen" not in worker or "chdir=" in worker for worker in workers)
    paths = config.option.file_or_dir
    if is_remote and paths and not (config.option.rsyncdir or config.getini("rsyncdirs")):
        raise Refusal(
            f"xdist cannot give the path {paths[0]} to a worker on another machine. "
            "Leave it out and name it in testpaths there."
        )


def _clamp_workers(config: pytest.Config, browsers: int) -> list[str]:
    """Keep xdist's workers to the number of browsers, and return a notice if that lowers it."""
    workers = getattr(config.option, "numprocesses", None)
    if not workers or (isinstance(workers, int) and workers <= browsers):
        return []
    config.option.maxprocesses = min(browsers, config.option.maxprocesses or browsers)
    return [
        f"-n {workers} is clamped to {browsers}: each worker is one browser (limits.browsers). For repeats, use --n."
    ]


def start(config: pytest.Config, process: Spawned) -> None:
    """Plan the batch that the flags ask for, and register the session that runs it."""
    values = flags.given(config.option)
    typed = config.stash.get(TYPED, list(config.invocation_params.args))
    if any(re.fullmatch("--dry-run(=.*)?", word) for word in typed):  # whoever owns the flag, it means: spend nothing
        values["dry-run"] = True

    try:
        _refuse_paths_taken_for_names(typed)
        _refuse_values_taken_for_paths(config, typed)
        _refuse_paths_for_remote_workers(config)
        notices = flags.overridden(config.option, config.invocation_params.args)
        given = flags.batch_config(values)
        runner = None
        if "runner" in values:
            runner = plan.Runner(values["runner"])
        planned = plan.make(given, runner)
    except Refusal as refusal:
        raise pytest.UsageError(str(refusal)) from None

    gc.freeze()  # what has been imported stays, and need not be searched at each collection
    config.add_cleanup(gc.unfreeze)
    notices += _clamp_workers(config, planned.limits.browsers)

    minimum = None
    if values.keys() & {"min-pass-rate", "min-brief-pass-rate"}:
        minimum = Minimum(values.get("min-pass-rate", 0), values.get("min-brief-pass-rate", 0))
        if planned.template.has_briefs_file:
            minimum = minimum._replace(least_cells=2)
    SpikeSession(config, process, given, planned, minimum, notices).register()
