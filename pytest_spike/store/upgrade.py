"""All that is known of format 1. Its rows are converted as they are read, and no stored file is rewritten."""

import ast
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pytest_spike.core.contender import Contender, TemplateFacts
from pytest_spike.core.layers import LayeredVerdict
from pytest_spike.core.records import RunRecord
from pytest_spike.core.text import digest
from pytest_spike.gates.sources import is_the_projects
from pytest_spike.store import rows
from pytest_spike.store.rows import Row
from pytest_spike.store.verdicts import parts_of
from pytest_spike.system.privacy import without_keys, without_paths

if TYPE_CHECKING:
    from pytest_spike.gates.template import Template

ROW_TYPES = {"record"}  # which format 2 does not have
FIRST_SHOP = "business-sim"  # the name that edition 1's batches are stored under. Its gates are gone.
LOCALE = "zh-CN"  # in which every game was played

_ANY_GAME_CAVEAT = (
    "With any-game, a pass means only that the game runs and responds. It says nothing of its rules or its brief."
)
_NOT_FLAGS = ("gates", "limits", "contenders", "rejudged_from", "currency")

Stored = dict[str, Any]


# Rows


class Upgrader:
    """Converts one ledger's rows, in their order. A row that is damaged raises LookupError, TypeError or ValueError."""

    def __init__(self) -> None:
        self._last_verdicts: dict[str, Stored] = {}  # by cell, until its record follows
        self._runner: str | None = None

    def rows(self, old: Stored) -> list[Row]:
        """The rows of today's format that stand for one of format 1."""
        match old["type"]:
            case "run":
                return self._runs(old)
            case "play":
                verdict = LayeredVerdict.model_validate(old["verdict"]).flat()
                return [rows.PlayRow.model_validate(old | {"verdict": verdict})]
            case "verdict":
                return self._verdict(old)
            case "record":
                return self._record(old)
        raise ValueError("format 1 had no other shape for this row")

    def _verdict(self, old: Stored) -> list[Row]:
        verdict = LayeredVerdict.model_validate(old).flat()
        row = rows.VerdictRow.model_validate(old | {"by": "judge", "versionId": None, "verdict": verdict})
        self._last_verdicts[row.run_id] = {"round": row.round, "gates": verdict.gates}
        if row.decision == "fix":
            return [row]
        return []  # the record that follows says the rest

    def _record(self, old: Stored) -> list[Row]:
        record = RunRecord.model_validate(old["record"])
        last = self._last_verdicts.pop(record.run_id, {"round": 0, "gates": {}})
        build, verdict = parts_of(record, last["gates"])
        build_row = rows.BuildRow.model_validate(old | {"type": "build", "build": build})

        verdict.ts = build_row.ts
        verdict.round = last["round"]
        verdict.screenshots = [str(name) for name in old.get("screenshots", [])]
        return [verdict, build_row]

    def _runs(self, old: Stored) -> list[Row]:
        identity = old["identity"]
        config = old["config"]
        if "--runner" in identity:
            self._runner = without_paths(without_keys(identity["--runner"]))

        converted = {
            "records": _records_name(old),
            "template": _template(identity, config),
            "contenders": {
                identity[f"the spelling of {key}"]: self._contender(identity, key, config.get("rejudged_from"))
                for key in _keys_after("the id of model ", identity)
            },
            "briefs": {
                identity[f"the spelling of variant {key}"]: identity[f"the brief of {key}"]
                for key in _keys_after("the brief of ", identity)
            },
            "prefix": identity["--prefix"],
            "isRunnerNamed": self._runner is not None,
            "settle": config.get("settle", False),
            "isFixed": not config.get("settle") and "rejudged_from" not in config,
            "origin": config.get("rejudged_from"),
            "flags": {name: value for name, value in config.items() if name not in _NOT_FLAGS},
            "limits": config["limits"],
            "experiment": old["experiment"] | {"currency": config.get("currency", "CNY")},
        }
        run = rows.RunRow.model_validate(old | converted)

        # One row of a batch that was judged again stood for all the runs of its origin.
        earlier: list[Row] = []
        for names in config.get("contenders", [])[:-1]:
            models = {name: facts for name, facts in run.models.items() if name.casefold() in map(str.casefold, names)}
            earlier.append(run.model_copy(update={"models": models}))
        return [*earlier, run]

    def _contender(self, identity: Stored, key: str, origin: str | None) -> Contender:
        return Contender(
            source=identity["the kind of results"],
            generator=identity["the generator"],
            runner=self._runner,
            prompts=identity.get("the prompts"),
            scaffold=identity.get("the scaffold"),
            thinking_budget=identity["--thinking-budget"],
            max_iters=identity["--max-iters"],
            no_design=identity["--no-design"],
            reviewer=identity["--reviewer"],
            judged_again_from=origin,
            id=identity[f"the id of model {key}"],
            params=without_keys(identity[f"the parameters of model {key}"]),
            max_tokens=identity.get(f"the reply cap of model {key}") or identity["--max-tokens"],
        )


def _keys_after(start: str, identity: Stored) -> list[str]:
    return [name.removeprefix(start) for name in identity if name.startswith(start)]


def _records_name(old: Stored) -> str | None:
    named = re.search(rf"--out[= ]'?(?:\S*/)?({re.escape(old['batchId'])}\.\w+)", old["command"])
    if named:
        return named[1]
    return None


def _template(identity: Stored, config: Stored) -> TemplateFacts:
    name = identity["the template"]
    caveat = ""
    if name == "any-game":
        caveat = _ANY_GAME_CAVEAT
    return TemplateFacts(
        reference=config["template"],
        name=name,
        gate_version=identity["the gate version"],
        locale=LOCALE,
        meanings=config.get("gates", {}),
        caveat=caveat,
    )


# Records whose ledger is gone


def with_repeat(record: RunRecord) -> RunRecord:
    """The record with its repeat filled in.

    Format 1 had a cell's repeat only at the end of its run_id.
    """
    ending = record.run_id.rpartition("-")[2]
    if record.format != 1 or not ending.isdecimal() or len(ending) > 6:
        return record
    return record.model_copy(update={"repeat": int(ending)})


def may_have_had_a_budget(record: RunRecord) -> bool:
    """Whether a record's batch may have had a budget. Format 1's records do not say."""
    return record.format == 1 and record.source == "real"


def fingerprint(contender: Contender, template: "Template", prefix: str, model: str, brief: tuple[str, str]) -> str:
    """What format 1 would have stored for a cell that is planned today. `brief` is a name and its text."""
    shared = {
        "the kind of results": contender.source,
        "the generator": contender.generator,
        "the template": template.name,
        "the gate version": gate_version(template),
        "--prefix": prefix,
        "--max-tokens": contender.max_tokens,
        "--thinking-budget": contender.thinking_budget,
        "--max-iters": contender.max_iters,
        "--no-design": contender.no_design,
        "--reviewer": contender.reviewer,
    }
    if contender.prompts is not None:
        shared["the prompts"] = contender.prompts
    if contender.scaffold is not None:
        shared["the scaffold"] = contender.scaffold

    key = model.casefold()
    of_model = {
        f"the id of model {key}": contender.id,
        f"the parameters of model {key}": contender.params,
        f"the spelling of {key}": model,
    }
    name, text = brief
    of_brief = {f"the brief of {name.casefold()}": text, f"the spelling of variant {name.casefold()}": name}
    return digest(shared, of_model, of_brief)[:16]


# The hash of a user's gates


def gate_version(template: "Template") -> int | str:
    """The version that format 1 gave to these gates, by which a batch that it began is known to be unchanged."""
    if template.own.version:
        return template.own.version
    base = template.parent and f"{template.parent.name}/gates-{gate_version(template.parent)}"
    sources = [(gate.name, _source_of(gate.function, type(template))) for gate in template.own_gates]
    return digest(base, template.setup.window, template.setup.fps, sources)[:12]


def _source_of(gate: Callable[..., object], template_type: type) -> list[str]:
    """The top-level statements that a gate reaches in its own file, and each file that it imports from."""
    function = inspect.unwrap(gate)
    module = inspect.getmodule(function)
    if not module or not inspect.getsourcefile(function):
        return [function.__code__.co_code.hex()]

    text = inspect.getsource(module)
    statements = ast.parse(text).body
    templates = {name for name, value in vars(module).items() if isinstance(value, template_type)}
    reached = [next(each for each in statements if function.__code__.co_firstlineno <= (each.end_lineno or 0))]
    names: set[str] = set()
    for statement in reached:  # which grows
        names |= _names(statement, ast.Load) - templates
        reached += [each for each in statements if each not in reached and _bound_by(each) & names]

    sources = [ast.get_source_segment(text, statement) or "" for statement in reached]
    for statement in statements:
        for other in _imported_from(statement, module, names):
            file = getattr(other, "__file__", None) or ""
            if other and file.endswith(".py") and is_the_projects(Path(file)):
                sources.append(inspect.getsource(other))
    return sources


def _names(statement: ast.stmt, use: type[ast.expr_context]) -> set[str]:
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def _bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    return _names(statement, ast.Store)


def _imported_from(statement: ast.stmt, module: ModuleType, names: set[str]) -> Iterator[ModuleType | None]:
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return
    for alias in statement.names:
        name = alias.asname or alias.name.partition(".")[0]
        value = vars(module).get(name)
        if name in names and isinstance(statement, ast.Import):
            yield sys.modules.get(alias.name)
        elif name in names and isinstance(statement, ast.ImportFrom):
            yield inspect.getmodule(value) or sys.modules.get(statement.module or "")
