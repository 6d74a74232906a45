"""The source that decides what a gate does: its own, and that of the project's code which it uses."""

import ast
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from pytest_spike.templates.own.declaration import Gate, Template

_LIBRARIES = [*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), str(Path(__file__).parents[2])]


def _names(statement: ast.stmt, use: type[ast.expr_context]) -> set[str]:
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def _bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    return _names(statement, ast.Store)


def _is_the_projects(module: ModuleType | None) -> bool:
    file = getattr(module, "__file__", None) or ""
    return file.endswith(".py") and not any(Path(file).is_relative_to(folder) for folder in _LIBRARIES)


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


def source_of(gate: Gate) -> list[str]:
    """The top-level statements that it reaches in its own file, and the whole of each file that it imports from."""
    function = inspect.unwrap(gate)
    module = inspect.getmodule(function)
    if not module or not inspect.getsourcefile(function):
        return [function.__code__.co_code.hex()]
    text, first_line = inspect.getsource(module), function.__code__.co_firstlineno
    statements = ast.parse(text).body
    templates = {name for name, value in vars(module).items() if isinstance(value, Template)}
    own = next(each for each in statements if first_line <= (each.end_lineno or 0))
    reached, names = [own], set[str]()
    for statement in reached:  # which grows
        names |= _names(statement, ast.Load) - templates
        reached += [each for each in statements if each not in reached and _bound_by(each) & names]
    others = [other for each in statements for other in _imported_from(each, module, names)]
    own_text = [ast.get_source_segment(text, statement) or "" for statement in reached]
    return own_text + [inspect.getsource(other) for other in others if other and _is_the_projects(other)]
