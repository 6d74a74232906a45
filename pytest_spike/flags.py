"""The flags of a run, shared by the pytest plugin and `spike preflight`. Light, since every pytest start imports it."""

import os
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_spike.core.config import BatchConfig


def _text(word: str) -> str:
    """Decode an argument as UTF-8.

    Under an ASCII locale, Chinese on the command line arrives as escaped bytes.
    """
    return os.fsencode(word).decode(errors="replace")


def _sum(word: str) -> float | str:
    """A sum of money: a number of yuan, or text such as `7usd`."""
    try:
        return float(word)
    except ValueError:
        return _text(word)


_LIST: dict[str, Any] = {"nargs": "+", "action": "extend", "type": _text, "metavar": "NAME"}
_ON: dict[str, Any] = {"action": "store_true"}
FLAGS: dict[str, dict[str, Any]] = {
    "models": {
        **_LIST,
        "help": "such as openai:gpt-6-luna, by spaces or commas; `demo` needs no key. Without it nothing is spent",
    },
    "variants": _LIST | {"help": "the briefs, of the template or the config (default: the template's)"},
    "briefs": {"metavar": "FILE", "help": "a CSV, TSV or JSON Lines file of briefs, in place of the template's"},
    "prompts": {
        "nargs": "+",
        "action": "extend",
        "metavar": "FILE",
        "help": "run each model with each of these prompts, as MODEL+STEM",
    },
    "one-shot": _ON | {"help": "one request with no tools, whose reply is the game"},
    "n": {
        "type": int,
        "metavar": "N",
        "help": "repeats of each variant (default 6, or 1 for a file of many); with --settle, the most",
    },
    "settle": _ON | {"help": "buy only the cells that the decision needs"},
    "out": {"metavar": "FILE", "help": "the records; its stem is the batch id (default results/spike-runs.jsonl)"},
    "prefix": {"type": _text, "metavar": "TEXT", "help": "the start of each run_id (default feie)"},
    "template": {"metavar": "NAME", "help": "business-sim, snake, any-game, or MODULE:NAME of your own"},
    "libraries": {"metavar": "DIR", "help": "a node_modules folder that answers for jsDelivr, unpkg and cdnjs"},
    "max-tokens": {"type": int, "metavar": "N", "help": "of one reply (default: the model's own cap, or 16000)"},
    "thinking-budget": {
        "type": int,
        "metavar": "N",
        "help": "tokens, where a model takes a number; 0 is off (default 8000)",
    },
    "max-iters": {"type": int, "metavar": "N", "help": "builder turns, over both rounds (default 40)"},
    "no-design": _ON | {"help": "the builder writes design.json itself"},
    "concurrency": {"type": int, "metavar": "N", "help": "cells in flight (default 16)"},
    "budget": {
        "type": _sum,
        "metavar": "SUM",
        "help": "a hard cap for the batch, in yuan or as 7usd; remembered until given anew",
    },
    "min-pass-rate": {
        "type": float,
        "metavar": "RATE",
        "help": "exit 0 if the batch is complete and every model reaches it",
    },
    "min-brief-pass-rate": {"type": float, "metavar": "RATE", "help": "the same, for each model on each brief"},
    "reviewer": {"metavar": "MODEL", "help": "reads each design for serious flaws"},
    "auditor": {"metavar": "MODEL", "help": "reads the designs of some passing games again before publishing"},
    "publish": _ON | {"help": "publish a few passing games to a static feed"},
    "unfreeze": _ON | {"help": "with --publish: lift a publishing freeze"},
    "runner": {"metavar": "MODULE:FUNCTION", "help": "your own generator in place of the built-in agent"},
    "runner-command": {"type": _text, "metavar": "COMMAND", "help": "a coding agent as the generator, run once a cell"},
    "dry-run": _ON | {"help": "synthetic results, with no network and no browser"},
    "config": {"metavar": "FILE", "help": "in place of [tool.spike] in pyproject.toml"},
}
for _settings in FLAGS.values():
    _settings.setdefault("action", "append")  # so that a flag which is given twice is noticed
SHORT = {f"--{name}": f"--spike-{name}" for name in FLAGS if name != "config"}

_FIELDS = {"out": "out_path", "prefix": "game_id_prefix", "config": "config_file"}


def _parsed(options: Namespace) -> dict[str, Any]:
    values = {}
    for name in FLAGS:
        value = getattr(options, f"spike_{name.replace('-', '_')}", None)
        if value is not None:
            values[name] = value
    return values


def given(options: Namespace) -> dict[str, Any]:
    """The value of each flag that was given. Of several for one flag, it is the last."""
    values = _parsed(options)
    for name, value in values.items():
        if FLAGS[name]["action"] == "append":
            values[name] = value[-1]
    return values


def overridden(options: Namespace, typed: Sequence[str]) -> list[str]:
    """Say which flags of pytest's `addopts` the `typed` arguments replace. One that is typed twice is refused."""
    from pytest_spike.core.errors import Refusal

    notices = []
    for name, values in _parsed(options).items():
        if FLAGS[name]["action"] != "append" or len(set(values)) == 1:
            continue

        times_typed = sum(word.partition("=")[0] in (f"--{name}", f"--spike-{name}") for word in typed)
        if not times_typed or len(set(values[-times_typed:])) > 1:
            raise Refusal(f"--{name} is given twice, with different values. It takes one, so remove the other.")
        notices.append(f"--{name} on the command line replaces the one in addopts")
    return notices


def batch_config(values: dict[str, Any]) -> "BatchConfig":
    """The config that the flags' values stand for. Raises `Refusal` if one is not valid."""
    from pydantic import ValidationError

    from pytest_spike.core.config import BatchConfig
    from pytest_spike.core.errors import Refusal
    from pytest_spike.core.text import problems

    for name in ("min-pass-rate", "min-brief-pass-rate"):
        if not 0 <= values.get(name, 0) <= 1:
            raise Refusal(f"--{name} is a share from 0 to 1, such as 0.5, not {values[name]:g}.")

    flag_of = {_FIELDS.get(name, name.replace("-", "_")): name for name in values}
    fields = {field: values[name] for field, name in flag_of.items() if field in BatchConfig.model_fields}
    try:
        return BatchConfig(**fields, do_design="no-design" not in values)
    except ValidationError as error:
        field, _, problem = problems(error)[0].partition(": Input")
        raise Refusal(f"--{flag_of.get(field, field)}{problem}.") from None
