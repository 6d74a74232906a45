"""The game in a reply, as models really write it: bare HTML, one fence or several, with talk around it. Pure."""

import re

from pytest_spike.core.package import Files, path_problem
from pytest_spike.generators.fences import Fence, fences_in

PAGE = "index.html"
_KINDS = {"html": "html", "htm": "html", "xhtml": "html", "css": "css", "js": "js", "javascript": "js", "json": "json"}
_DOCUMENT = re.compile(r"^[ \t]*(?:<!doctype\s+html|<html\b)|<!doctype\s+html>\s*<|<html[^>]*>\s*<", re.I | re.M)
_FRAGMENT = re.compile(
    r"^[ \t]*<(?:meta|head|body|style|canvas|div|main|svg|script|h1|p|button)\b.*>", re.I | re.S | re.M
)
_LOADS = {
    "js": re.compile(r"""<script\b[^>]*\bsrc\s*=\s*["']?(?:\./)?([\w./-]+\.m?js)""", re.I),
    "css": re.compile(r"""<link\b[^>]*\bhref\s*=\s*["']?(?:\./)?([\w./-]+\.css)""", re.I),
}
_HAS_OWN = {"js": re.compile(r"<script\b(?![^>]*\bsrc\s*=\s*.?http)", re.I), "css": re.compile(r"<style\b", re.I)}
_TAGS = {"js": "script", "css": "style"}


def _kind(fence: Fence) -> str | None:
    if _DOCUMENT.match(fence.content.lstrip()):
        return "html"
    by_name = _KINDS.get((fence.path or "").rpartition(".")[2])
    if by_name or fence.language in _KINDS:
        return by_name or _KINDS[fence.language]
    if not fence.language and _FRAGMENT.match(fence.content.lstrip()):
        return "html"
    return None


def _last_whole(texts: list[str]) -> str:
    """A model may correct itself with a second version, or go on to quote a small part of the first."""
    documents = [text for text in texts if _DOCUMENT.search(text)] or texts
    longest = max(map(len, documents))
    return next(text for text in reversed(documents) if 2 * len(text) >= longest)


def _bare_page(text: str) -> str | None:
    start = _DOCUMENT.search(text)
    if not start:
        fragment = _FRAGMENT.search(text)
        return fragment[0] if fragment else None
    ends = list(re.finditer(r"^[ \t]*</html>|(?<=[>}\n])\s*</html>", text, re.I | re.M))
    end = ends[-1].end() if ends else text.rfind(">") + 1
    return text[start.start() : end]


def _page(text: str, fences: list[Fence]) -> str | None:
    pages = [fence for fence in fences if _kind(fence) == "html"]
    main = [fence for fence in pages if fence.path == PAGE] or pages
    is_all_bare = _DOCUMENT.match(text) or (not pages and (not fences or _DOCUMENT.search(text)))
    if is_all_bare:
        return _bare_page(text)
    if not main:
        return None
    chosen = _last_whole([fence.content for fence in main])
    if len(main) > 1 and _DOCUMENT.search(main[0].content) and "</html>" not in main[0].content.lower():
        is_one_in_parts = not any(_DOCUMENT.search(fence.content) for fence in main[1:])
        if is_one_in_parts:
            return "".join(fence.content for fence in main)
    return chosen


def _with_unnamed(files: dict[str, str], fences: list[Fence], given: Files) -> None:
    """A script or style with no name is the file that the page loads and lacks, or else belongs in the page."""
    for kind, loads in _LOADS.items():
        parts = [fence.content for fence in fences if _kind(fence) == kind and not fence.path]
        page = files.get(PAGE) or given.get(PAGE, b"").decode(errors="replace")
        loaded = [path for path in loads.findall(page) if not path_problem(path)]
        lacking = [path for path in loaded if path not in files and path not in given]
        if not parts:
            continue
        if len(lacking) == 1 or (len(loaded) == 1 and PAGE not in files and loaded[0] not in files):
            files[(lacking or loaded)[0]] = _last_whole(parts)
        elif lacking:
            files |= dict(zip(lacking, parts, strict=False))
        elif PAGE in files and not loaded and not _HAS_OWN[kind].search(page):
            tag = _TAGS[kind]
            files[PAGE] += "".join(f"\n<{tag}>\n{part}</{tag}>" for part in parts)


def game_in(text: str, given: Files, design_file: str | None = None) -> dict[str, bytes]:
    """The files that a reply adds to the `given` ones, or replaces. None at all if it holds no game."""
    fences = list(fences_in(text))
    page = _page(text, fences)
    files = {PAGE: page} if page else {}
    versions: dict[str, list[str]] = {}
    for fence in fences:
        path = (fence.path or "").removeprefix("./")
        if not path and design_file and _kind(fence) == "json":
            path = design_file
        if path and path != PAGE and fence.content != page and not path_problem(path):
            versions.setdefault(path, []).append(fence.content)
    files |= {path: _last_whole(texts) for path, texts in versions.items()}
    _with_unnamed(files, fences, given)
    return {path: content.encode() for path, content in files.items()}
