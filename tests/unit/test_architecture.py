"""The shape of the source: imports point one way, and each template keeps to its own folder."""

import ast
import re
from graphlib import TopologicalSorter

from tests.support import ROOT

SOURCE = ROOT / "pytest_spike"
LAYERS = [
    {"__init__"},
    {"plugin", "cli", "api"},
    {"engine", "flags"},
    {"preflight", "publish", "report"},
    {"analysis"},
    {"generators"},
    {"pipeline"},
    {"asking"},
    {"money"},
    {"experiment"},
    {"judging", "demo", "listener"},
    {"genres", "store"},
    {"gates"},
    {"llm", "browser"},
    {"system"},
    {"core"},
]
OWNERS = {"pytest": {"plugin"}, "_pytest": {"plugin", "gates"}, "httpx": {"llm"}, "playwright": {"browser"}}
TEXTS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path.read_text("utf-8")
    for path in SOURCE.rglob("*.py")
}
TREES = {module: ast.parse(text) for module, text in TEXTS.items()}


def nodes(kind):
    return [(module, node) for module, tree in TREES.items() for node in ast.walk(tree) if isinstance(node, kind)]


def imports():
    """Each importing module with a module that it imports, also inside a function or for types alone."""
    for module, node in nodes(ast.Import):
        yield from ((module, alias.name) for alias in node.names)
    for module, node in nodes(ast.ImportFrom):
        for alias in node.names:
            yield module, f"{node.module}.{alias.name}" if f"{node.module}.{alias.name}" in TREES else node.module


def package_of(module):
    return [*module.split("."), "__init__"][1]


def test_imports_point_one_way():
    depth = {name: level for level, names in enumerate(LAYERS) for name in names}
    for module, imported in imports():
        package = package_of(module)
        assert package in OWNERS.get(imported.partition(".")[0], {package}), (module, imported)
        if imported in TREES and package_of(imported) != package:
            assert depth[package_of(imported)] > depth[package], (module, imported)


def test_no_modules_import_each_other_in_a_circle():
    sorter = TopologicalSorter()
    for module, imported in imports():
        if imported in TREES:
            sorter.add(module, imported)
    assert len(list(sorter.static_order())) > 50  # it raises CycleError, naming the circle


def test_a_built_in_template_is_imported_by_the_catalog_alone_and_knows_nothing_of_batches():
    for module, imported in imports():
        if imported.startswith("pytest_spike.genres.") and imported != "pytest_spike.genres.catalog":
            genre = ".".join(imported.split(".")[:3])
            assert module == "pytest_spike.genres.catalog" or module.startswith(genre), (module, imported)
        if module.startswith("pytest_spike.genres.") and imported in TREES:
            assert package_of(imported) in ("genres", "gates", "browser", "core"), (module, imported)


def test_format_1_is_known_to_one_module():
    knowing = [module for module, text in TEXTS.items() if re.search(r"format == 1|format != 1|[Ff]ormat 1", text)]
    assert knowing == ["pytest_spike.store.upgrade"]
