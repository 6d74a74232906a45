"""The code fences in a model's reply, and the files that they are said to be. Pure."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(
    r"(?:^(?P<indent>[ \t]*)|(?<=[^`~\n])(?=```\w+[ \t\r]*$))(?P<mark>`{3,}|~{3,})(?P<info>[^\n`]*)\n(?P<content>.*?)"
    r"(?:(?P<end>(?:^[ \t]*|(?<=</html>))(?P=mark)[`~]*[ \t\r]*$)|\Z)",
    re.S | re.M,
)
_FILE = r"(?P<path>(?a:[\w./-]*\w)\.(?:html?|css|m?js|[jt]sx?|json|svg|txt))"
_NAMED_IN_INFO = re.compile(rf"(?:^|[\s:=\"']){_FILE}[\"']?\s*$")
_NAMED_IN_COMMENT = re.compile(rf"\A\s*(?://|/\*|<!--)\s*(?:file(?:name)?:\s*)?{_FILE}\s*(?:\*/|-->)?\s*\n", re.I)
_NAMED_BY_HEADING = re.compile(rf"[\W\d]*?(?:(?:file(?:name)?|文件)[\W\d]*?)?{_FILE}(?:\W*\([^)]*\))?\W*", re.I)
_NAMED_IN_PASSING = re.compile(rf"{_FILE}\W*(?:file\W*)?$", re.I | re.A)


class Fence(NamedTuple):
    """One fence. `language` is the first word after its mark, and `path` the file that it is called, if any."""

    language: str
    content: str
    is_closed: bool
    path: str | None
    is_named_in_passing: bool


def fences_in(text: str) -> Iterator[Fence]:
    position = 0
    for found in _FENCE.finditer(text):
        line_before = text[position : found.start()].rstrip().rpartition("\n")[2][-200:]
        position = found.end()
        content = found["content"]
        if found["indent"]:
            content = textwrap.dedent(content)
        named = (
            _NAMED_IN_INFO.search(found["info"])
            or _NAMED_BY_HEADING.fullmatch(line_before)
            or _NAMED_IN_COMMENT.match(content)
        )
        name = named or _NAMED_IN_PASSING.search(line_before)
        language = re.split(r"\W", found["info"].strip().lower())[0]
        yield Fence(language, content, bool(found["end"]), name["path"] if name else None, not named)
