"""Rewrites a game's scripts for the search, which must save their variables and see which branches have run.

Only the search runs the result. A verdict always comes from the game as it was handed in.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from pytest_spike.core.package import Files

_LIBRARY_BYTES = 300_000  # a longer script holds a library, whose objects are saved if the game refers to them
_END_OF_A_BUNDLE = 80_000  # bytes of such a script that are rewritten, since a bundler puts the game's own code last
_SMALL_BYTES = 30_000  # of a library that is rewritten too, such as a seeded random generator
_MOST_BRANCHES = 20_000
_SCRIPT = re.compile(rb"(<script\b[^>]*>)(.*?)(</script)", re.I | re.S)
_IS_DATA = re.compile(rb"""type\s*=\s*["']?(?!module|(text|application)/(java|ecma)script)\w""", re.I)
_PAINTS = re.compile(rb"draw|render|paint", re.I)
_FUNCTIONS = {
    "arrow_function", "function_expression", "function_declaration", "method_definition",
    "generator_function", "generator_function_declaration",
}  # fmt: skip
_DECLARATIONS = {"lexical_declaration", "variable_declaration"}
_NAMES = {"identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"}
_CALLS_AT_ONCE = {
    b"forEach", b"map", b"filter", b"some", b"every", b"find", b"findIndex", b"findLast", b"flatMap", b"reduce",
    b"sort", b"from",
}  # fmt: skip


class Exposed(NamedTuple):
    """The rewritten game, and its own source for hints."""

    files: Files
    branches: int
    painters: int
    source: str
    libraries: Files  # by their addresses


def _descendants(nodes: list[Node]) -> Iterator[Node]:
    waiting = nodes[::-1]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.named_children)


def _statements(block: Node, start: int) -> list[Node]:
    """Those from the byte `start` on. A minifier joins declarations, so the last parts of a long one count too."""
    found = []
    for child in block.named_children:
        if child.start_byte >= start:
            found.append(child)
        elif child.type in _DECLARATIONS:
            found += [part for part in child.named_children if part.start_byte >= start]
    return found


def _bound_names(pattern: Node | None) -> Iterator[bytes]:
    """The variables that a declaration's left side, or a list of parameters, brings in."""
    if pattern is None:
        return
    if pattern.type in _NAMES:
        yield pattern.text or b""
    elif pattern.type in ("assignment_pattern", "object_assignment_pattern"):
        yield from _bound_names(pattern.child_by_field_name("left"))
    elif pattern.type == "pair_pattern":
        yield from _bound_names(pattern.child_by_field_name("value"))
    else:
        for child in pattern.named_children:
            yield from _bound_names(child)


def _declared_in(block: Node, start: int = 0) -> dict[bytes, bool]:
    """A block's variables from the byte `start` on, each with whether it can be assigned to."""
    names = {}
    if block.parent and block.parent.type in _FUNCTIONS:
        parameters = block.parent.child_by_field_name("parameters") or block.parent.child_by_field_name("parameter")
        names = dict.fromkeys(_bound_names(parameters), True)

    for child in _statements(block, start):
        statement = child.child_by_field_name("declaration") or child
        if statement.type == "class_declaration":  # for its static fields
            names |= dict.fromkeys(_bound_names(statement.child_by_field_name("name")), False)
        elif statement.type == "variable_declarator":
            names |= dict.fromkeys(_bound_names(statement.child_by_field_name("name")), True)
        elif statement.type in _DECLARATIONS:
            is_assignable = statement.children[0].type != "const"
            for declarator in statement.named_children:
                names |= dict.fromkeys(_bound_names(declarator.child_by_field_name("name")), is_assignable)
    return names


def _is_called_at_once(function: Node) -> bool:
    """Whether it is the callback of a method like `forEach`, so that it keeps no variable alive."""
    call = function.parent and function.parent.parent
    if not call or call.type != "call_expression":
        return False
    callee = call.child_by_field_name("function")
    method = callee and callee.child_by_field_name("property")
    return bool(method and method.text in _CALLS_AT_ONCE)


def _keeps_this(block: Node, captured: set[bytes]) -> bool:
    """Whether it is the body of a method whose object may be known to nothing but a callback."""
    if not block.parent or block.parent.type not in _FUNCTIONS or block.parent.type == "arrow_function":
        return False
    name = block.parent.child_by_field_name("name")
    is_a_scenes = bool(name and name.text == b"create")  # in an engine such as Phaser, which keeps it to itself
    return is_a_scenes or b"this" in captured or b"bind(this" in (block.text or b"")


def _first_place(block: Node) -> int:
    """Where a statement can be put first in a block: after any directive, such as 'use strict'."""
    place = block.start_byte + (block.type == "statement_block")
    for child in block.named_children:
        is_directive = child.type == "expression_statement" and child.named_children[0].type == "string"
        if not is_directive and child.type not in ("comment", "hash_bang_line"):
            return child.start_byte
        if is_directive:
            place = child.end_byte
    return place


class _Rewriter:
    """Numbers the branches and scopes of all of one game's scripts."""

    def __init__(self) -> None:
        self.branches = 0
        self.painters = 0
        self.sources: list[bytes] = []
        self.is_in_a_library = False  # whose variables are saved, but whose branches are no sign of progress
        self._scopes = 0
        self._parser = Parser(Language(tree_sitter_javascript.language()))

    def page(self, html: bytes) -> bytes:
        def rewritten(tag: re.Match[bytes]) -> bytes:
            if _IS_DATA.search(tag[1]):
                return tag[0]
            return tag[1] + self.script(tag[2]) + tag[3]

        self.sources.append(_SCRIPT.sub(b"", html))
        return _SCRIPT.sub(rewritten, html)

    def script(self, source: bytes) -> bytes:
        program = self._parser.parse(source).root_node
        first = len(source) - _END_OF_A_BUNDLE if len(source) > _LIBRARY_BYTES else 0
        statements = _statements(program, first)
        if statements and not self.is_in_a_library:
            self.sources.append(source[statements[0].start_byte :])
        if program.has_error or not statements:
            return source

        parts = []
        done = 0
        for start, end, text in sorted(self._edits(program, first), key=lambda edit: edit[:2]):
            parts += [source[done:start], text]
            done = end
        return b"".join([*parts, source[done:]])

    def _edits(self, program: Node, first: int) -> Iterator[tuple[int, int, bytes]]:
        """Each is a span of the source from the byte `first` on, and what takes its place."""
        statements = _statements(program, first)
        captured = _captured_names(statements)
        place = _first_place(program)
        yield place, place, self._registration(_declared_in(program, first))
        for node in _descendants(statements):
            if node.type == "private_property_identifier":
                yield node.start_byte, node.start_byte + 1, b"$private_"
            elif node.type == "statement_block":
                place = _first_place(node)
                used = captured.get(node.id, set())
                kept = {name: is_assignable for name, is_assignable in _declared_in(node).items() if name in used}
                if _keeps_this(node, used):
                    kept[b"this"] = False
                yield place, place, self._skip(node) + self._registration(kept) + self._count()
            elif node.type == "import" and node.parent and node.parent.type == "call_expression":
                yield node.start_byte, node.start_byte, b"__spikeImport("
                yield node.parent.end_byte, node.parent.end_byte, b")"
            elif node.type == "if_statement":
                body = node.child_by_field_name("consequence")
                if body and body.type != "statement_block":
                    yield body.start_byte, body.start_byte, b"{" + self._count()
                    yield body.end_byte, body.end_byte, b"}"

    def _skip(self, block: Node) -> bytes:
        """A way out of a function whose name says that it paints. The search finds out whether that is all it does."""
        function = block.parent
        if self.is_in_a_library or not function or function.type not in _FUNCTIONS or not function.parent:
            return b""
        names = [node.child_by_field_name(field) for node in (function, function.parent) for field in ("name", "key")]
        if not any(name and _PAINTS.search(name.text or b"") for name in names):
            return b""
        self.painters += 1
        return b";if(__spikeSkips[%d])return;" % (self.painters - 1)

    def _count(self) -> bytes:
        if self.is_in_a_library or self.branches == _MOST_BRANCHES:
            return b""
        self.branches += 1
        return b";__spikeRan[%d]++;" % (self.branches - 1)

    def _registration(self, names: dict[bytes, bool]) -> bytes:
        if not names:
            return b""
        self._scopes += 1
        reads = b"".join(b"case %d:return %b;" % each for each in enumerate(names))
        writes = b"".join(b"case %d:%b=$value;break;" % (at, name) for at, name in enumerate(names) if names[name])
        accessors = b"$at=>{switch($at){%b}},($at,$value)=>{switch($at){%b}}" % (reads, writes)
        return b';__spikeScope(%d,"%b",%b);' % (self._scopes, b" ".join(names), accessors)


def _captured_names(statements: list[Node]) -> dict[int, set[bytes]]:
    """For each block, by its id, the names that are used by functions in it which may outlive it."""
    captured: dict[int, set[bytes]] = {}
    # Each node comes with the blocks round it: those outside the nearest such function, and those inside it.
    waiting: list[tuple[Node, tuple[int, ...], tuple[int, ...]]] = [(each, (), ()) for each in statements]
    while waiting:
        node, outer, inner = waiting.pop()
        if node.type in _NAMES or node.type == "this":
            for block in outer:
                captured.setdefault(block, set()).add(node.text or b"")
        elif node.type == "statement_block":
            inner += (node.id,)
        elif node.type in _FUNCTIONS and not _is_called_at_once(node):
            outer += inner
            inner = ()
        waiting += [(child, outer, inner) for child in node.named_children]
    return captured


def exposed(files: Files, libraries: Files) -> Exposed:
    rewriter = _Rewriter()
    changed = dict(files)
    for path, content in sorted(files.items()):
        if path.endswith((".html", ".htm")):
            changed[path] = rewriter.page(content)
        elif path.endswith((".js", ".mjs")):
            changed[path] = rewriter.script(content)

    rewriter.is_in_a_library = True
    small = {address: rewriter.script(content) for address, content in libraries.items() if len(content) < _SMALL_BYTES}
    source = b"\n".join(rewriter.sources).decode(errors="replace")
    return Exposed(changed, rewriter.branches, rewriter.painters, source, small)
