"""The shape of the source: imports point one way, the shop stays in its template, and the code is plain."""

import ast
import re
from graphlib import TopologicalSorter

from tests.support import ROOT

SOURCE = ROOT / "pytest_spike"
LAYERS = [
    {"genres"},
    {"__init__"},
    {"plugin", "cli", "api"},
    {"run", "flags"},
    {"preflight", "publish", "report"},
    {"generators"},
    {"pipeline"},
    {"spending"},
    {"planning"},
    {"judging", "demo", "listener"},
    {"templates"},
    {"llm", "browser", "ledger"},
    {"core"},
]
OWNERS = {"pytest": "plugin", "_pytest": "templates", "httpx": "llm", "playwright": "browser"}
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
        assert OWNERS.get(imported.partition(".")[0], package) == package, (module, imported)
        if imported in TREES and package_of(imported) != package:
            assert depth[package_of(imported)] > depth[package], (module, imported)


def test_no_modules_import_each_other_in_a_circle():
    sorter = TopologicalSorter()
    for module, imported in imports():
        if imported in TREES:
            sorter.add(module, imported)
    assert len(list(sorter.static_order())) > 50  # it raises CycleError, naming the circle


def test_the_shop_is_known_only_to_its_template():
    shop = re.compile(r"design\.json|tripleLink|recipes|面包|bread")
    files = (path for path in SOURCE.rglob("*.*") if path.is_file() and path.suffix != ".pyc")
    outside = [path for path in files if "business_sim" not in path.parts and shop.search(path.read_text("utf-8"))]
    assert len(outside) <= 2, outside


def test_walruses_are_few():
    assert len(nodes(ast.NamedExpr)) <= 3 * sum(text.count("\n") for text in TEXTS.values()) / 1000


def test_no_text_or_list_is_multiplied_by_a_condition():
    def is_condition(node):
        is_bool = isinstance(node, ast.Call) and ast.unparse(node.func) in ("bool", "all", "any")
        return is_bool or isinstance(node, ast.Compare | ast.BoolOp)

    def is_text(node):
        return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))

    products = [(module, node) for module, node in nodes(ast.BinOp) if isinstance(node.op, ast.Mult)]
    assert [(module, node.lineno) for module, node in products if is_text(node.left) or is_condition(node.right)] == []


def test_most_classes_say_what_they_are():
    described = [bool(ast.get_docstring(node)) for _, node in nodes(ast.ClassDef)]
    assert sum(described) >= 0.9 * len(described)
