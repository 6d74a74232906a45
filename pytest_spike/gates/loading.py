"""Finds the template that `module:name` stands for. Its asserts are rewritten, so that they explain themselves."""

import ast
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from _pytest.assertion.rewrite import rewrite_asserts

from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import nearest
from pytest_spike.gates.template import Template
from pytest_spike.system.importing import import_users_module, split_reference


class _Loader(SourceFileLoader):
    """Always compiles the source: a cached file would have plain asserts, or those of before a quick edit."""

    def get_code(self, fullname: str) -> CodeType:
        source = Path(self.path).read_bytes()
        tree = ast.parse(source, self.path)
        rewrite_asserts(tree, source, self.path)
        return compile(tree, self.path, "exec", dont_inherit=True)


class _Finder:
    """Gives one module to that loader."""

    def __init__(self, name: str) -> None:
        self._name = name

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == self._name else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


def load_users(reference: str) -> Template:
    module_name, name = split_reference(reference, "Your own template is named as module:name, such as task:walker")
    finder = _Finder(module_name)
    sys.meta_path.insert(0, finder)
    try:
        module = import_users_module(module_name, "template")
    finally:
        sys.meta_path.remove(finder)
    templates = {key: value for key, value in vars(module).items() if isinstance(value, Template)}
    if name not in templates:
        choices = nearest(name, templates) if templates else "`spike new NAME` writes one."
        raise Refusal(f"{module.__file__} has no Template called {name}; {choices}")
    return templates[name]
