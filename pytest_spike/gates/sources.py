"""The code that decides what a template's gates do. Its hash tells a batch that they were edited.

Everything is taken to matter unless it plainly cannot: comments, layout, the arguments of `Template(...)`, and
definitions in a gate's own file that nothing uses. So a brief or a second template can be added without a new batch.
"""

import ast
import inspect
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pytest_spike.core.text import digest

_LIBRARIES = [*(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")), Path(__file__).parents[1]]
_DATA = (".json", ".toml", ".yaml", ".yml", ".csv", ".js")


def is_the_projects(file: Path) -> bool:
    return not any(file.is_relative_to(folder) for folder in _LIBRARIES)


def _is_template_call(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "Template"


def _defined_by(statement: ast.stmt) -> set[str] | None:
    """The names that a statement defines, or None if it may do more than that."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        is_plain = all(ast.unparse(each).endswith(".gate") for each in statement.decorator_list)
        return {statement.name} if is_plain else None
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
        return set()
    if not isinstance(statement, ast.Assign) or not all(isinstance(each, ast.Name) for each in statement.targets):
        return None
    if any(isinstance(node, ast.Call) and not _is_template_call(node) for node in ast.walk(statement)):
        return None
    return set(map(ast.unparse, statement.targets))


def _used(statements: list[ast.stmt], names: set[str]) -> list[ast.stmt]:
    """The statements that may bear on these names."""
    defined = [(statement, _defined_by(statement)) for statement in statements]
    while True:
        kept = [statement for statement, own in defined if own is None or own & names]
        mentioned = {node.id for each in kept for node in ast.walk(each) if isinstance(node, ast.Name)}
        if mentioned <= names:
            return kept
        names = names | mentioned


def _imported_files(tree: ast.AST, file: Path) -> Iterator[Path]:
    """The project's modules that a file imports anywhere, inside a function too."""
    roots = [Path(entry).absolute() for entry in sys.path]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            folders, names = roots, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            folders = [file.parents[node.level - 1]] if node.level else roots
            names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
        else:
            continue
        for folder in filter(is_the_projects, folders):
            for name in names:
                yield from _files_on_the_way(folder, name)


def _files_on_the_way(folder: Path, dotted: str) -> Iterator[Path]:
    for part in filter(None, dotted.split(".")):
        candidates = (folder / f"{part}.py", folder / part / "__init__.py")
        yield from (file for file in candidates if file.is_file() and is_the_projects(file))
        folder /= part


def _data_files(tree: ast.AST, file: Path) -> Iterator[Path]:
    """The data that a file names, such as rules in JSON."""
    for node in ast.walk(tree):
        if not isinstance(node, ast.Constant) or not isinstance(node.value, str):
            continue
        if node.value.endswith(_DATA) and len(node.value) < 200 and (file.parent / node.value).is_file():
            yield file.parent / node.value


def gates_hash(functions: Sequence[Callable[..., object]], declared_in: Path) -> str:
    names = {function.__name__ for function in functions}
    own_files = [Path(inspect.unwrap(function).__code__.co_filename).absolute() for function in functions]
    files = list(dict.fromkeys([declared_in, *own_files]))
    texts = [function.__name__ for function in functions]
    for file in files:  # which grows
        if not file.is_file():  # typed at a prompt
            continue
        tree = ast.parse(file.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and _is_template_call(node):
                node.args, node.keywords = [], []
        if file == declared_in:
            tree.body = _used(tree.body, names)
        texts.append(_as_written(tree))
        texts += [data.read_text("latin-1") for data in _data_files(tree, file)]
        files += [other for other in dict.fromkeys(_imported_files(tree, file)) if other not in files]
    return digest(texts)


def _as_written(node: object) -> str:
    """Like `ast.dump`, but the same under every version of Python, since empty fields are left out."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.AST):
        fields = (f"{name}={_as_written(value)}" for name, value in ast.iter_fields(node) if value)
        return f"{type(node).__name__}({' '.join(fields)})"
    if isinstance(node, list):
        return " ".join(map(_as_written, node))
    return str(node)
