"""A `node_modules` folder that answers for jsDelivr, unpkg and cdnjs. Nothing is fetched."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin

from pytest_spike.core.errors import Refusal
from pytest_spike.core.package import Files, media_type

HOSTS = ("cdn.jsdelivr.net", "fastly.jsdelivr.net", "unpkg.com", "cdnjs.cloudflare.com")
_NPM = "https://cdn.jsdelivr.net/npm"
_AS_MODULE = "+esm"
_MOST_OFFERED = 40
_OF_NPM = re.compile(
    r"https?://(?:\w+\.jsdelivr\.net/npm|unpkg\.com)/(?P<name>(?:@[\w.-]+/)?[\w.-]+)(?:@(?P<version>[^/]+))?/?(?P<path>.*)"
)
_OF_CDNJS = re.compile(r"https?://cdnjs\.cloudflare\.com/ajax/libs/(?P<name>[\w.-]+)/(?P<version>[^/]+)/(?P<path>.+)")
_CDNJS_NAMES = {"p5.js": "p5", "three.js": "three", "cannon.js": "cannon", "lodash.js": "lodash", "vue.js": "vue"}
_ADDRESS = re.compile(rf"""https?://(?:{"|".join(map(re.escape, HOSTS))})/[^\s"'`<>)]+""".encode())
_IMPORT = re.compile(rb"""(\b(?:from|import)\s*["'])([\w@.][^"'\s]*)(["'])""")
_IS_MODULE = re.compile(rb"(?:^|[;}])\s*export\s*(?:[{*]|default\b|const\b|class\b|function\b)", re.M)
_EXPORTED = re.compile(rb"\bexports\.([A-Za-z_$][\w$]*)\s*=")


class Request(NamedTuple):
    """What an address asks for. `version` is empty if any will do."""

    name: str
    version: str
    path: str
    is_by_file_name: bool = False  # cdnjs leaves a package's folders out

    def __str__(self) -> str:
        """As `npm install` takes it."""
        if self.version:
            return f"{self.name}@{self.version}"
        return self.name


def request_in(address: str) -> Request | None:
    """None if it is not the address of a library."""
    plain = unquote(re.split(r"[?#]", address)[0])
    found = _OF_NPM.fullmatch(plain)
    if found:
        path = found["path"]
        if address.endswith("?module"):
            path = f"{path}/{_AS_MODULE}".lstrip("/")
        return Request(found["name"], (found["version"] or "").removeprefix("latest"), path)
    found = _OF_CDNJS.fullmatch(plain)
    if not found:
        return None
    name = _CDNJS_NAMES.get(found["name"], found["name"].lower())
    version = re.sub(r"^r(\d+)$", r"0.\1.0", found["version"])  # how Three.js numbers its releases
    return Request(name, version, found["path"], is_by_file_name=True)


def _numbers(version: str) -> list[str]:
    return re.findall(r"\d+", version)[:3]


class Answer(NamedTuple):
    """A library's file. One that is not `is_exact` is of another version than was asked for."""

    media: str
    content: bytes
    is_exact: bool


class _Package(NamedTuple):
    """An installed package. Its folder may have another name, which lets two versions be installed."""

    folder: Path
    facts: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.facts["name"])

    @property
    def version(self) -> str:
        return str(self.facts["version"])

    def is_exactly(self, version: str) -> bool:
        wanted = _numbers(version)
        if version.startswith(("^", "~")):
            wanted = wanted[:1]
        return _numbers(self.version)[: len(wanted)] == wanted

    def entry(self, *fields: str) -> str:
        named = (self.facts.get(field) for field in fields)
        return next((path.removeprefix("./") for path in named if isinstance(path, str)), "index.js")

    @property
    def for_pages(self) -> str:
        """The file that a CDN gives for the bare name."""
        return self.entry("jsdelivr", "unpkg", "browser", "main")


class Libraries:
    """Finds the file for an address. Nothing outside the folder is ever read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().resolve()
        if (self.folder / "node_modules").is_dir():
            self.folder = (self.folder / "node_modules").resolve()
        self._answers: dict[str, Answer | None] = {}
        if not self.folder.is_dir():
            raise Refusal(f"--libraries {folder} is not a folder. Name a node_modules folder, as npm install makes.")

    @cached_property
    def _packages(self) -> list[_Package]:
        packages = []
        for file in sorted([*self.folder.glob("*/package.json"), *self.folder.glob("@*/*/package.json")]):
            with contextlib.suppress(OSError, ValueError, TypeError):
                facts = json.loads(file.read_bytes())
                if "name" in facts and "version" in facts and file.resolve().is_relative_to(self.folder):
                    packages.append(_Package(file.parent, facts))
        return packages

    def offered(self) -> list[str]:
        """An address for each library that the user asked npm for, or else for each that there is."""
        packages = self._packages
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            wanted = json.loads((self.folder.parent / "package.json").read_bytes())["dependencies"]
            packages = [each for each in packages if each.folder.relative_to(self.folder).as_posix() in wanted]
        addresses = []
        for package in (packages or self._packages)[:_MOST_OFFERED]:
            path = self._page_file(package)
            if path:
                addresses.append(f"{_NPM}/{package.name}@{package.version}/{path}")
        return addresses

    def _page_file(self, package: _Package) -> str | None:
        """The file that a page would load: a script for browsers if there is one, or else a module."""
        stem = package.name.rpartition("/")[2].removesuffix(".js").removesuffix("-js")
        bundles = [f"{folder}{stem}.min.js" for folder in ("dist/", "build/", "lib/", "")]
        named = [package.entry(field) for field in ("jsdelivr", "unpkg", "module", "browser") if field in package.facts]
        if package.name == "three":  # whose script for browsers is given up
            bundles = []
        for path in (*bundles, *named, package.entry("main")):
            if (package.folder / path).is_file():
                return path
        return None

    def answer(self, address: str) -> Answer | None:
        if address not in self._answers:
            request = request_in(address)
            self._answers[address] = request and self._answer(request)
        return self._answers[address]

    def _answer(self, request: Request) -> Answer | None:
        """Another version stands in for the one that is asked for only if its first number is the same."""
        major = _numbers(request.version)[:1]
        alike = [each for each in self._packages if each.name == request.name and each.is_exactly(".".join(major))]
        for package in sorted(alike, key=lambda each: not each.is_exactly(request.version)):
            is_exact = package.is_exactly(request.version)
            if request.path.endswith(_AS_MODULE):
                path = request.path.removesuffix(_AS_MODULE).rstrip("/") or package.entry("module", "browser", "main")
                file = self._file(package, path)
                if file:
                    return Answer("text/javascript; charset=utf-8", _as_module(package, file), is_exact)
                continue
            file = self._file(package, request.path or package.for_pages, by_name=request.is_by_file_name)
            if file:
                content = file.read_bytes()
                return Answer(media_type(re.sub(r"\.cjs$", ".js", file.name), content), content, is_exact)
        return None

    def _file(self, package: _Package, path: str, *, by_name: bool = False) -> Path | None:
        """A CDN makes the `.min.js` of a package that has none."""
        for spelling in (path, f"{path}.js", re.sub(r"\.min(\.\w+)$", r"\1", path)):
            files = [package.folder / spelling]
            if by_name:
                files += [package.folder / folder / spelling for folder in ("dist", "build", "lib", "umd", "dist/umd")]
            for file in files:
                with contextlib.suppress(OSError, ValueError):
                    is_inside = file.resolve().is_relative_to(package.folder.resolve())
                    if is_inside and file.is_file():
                        return file
        return None

    def loaded_by(self, files: Files, addresses: Sequence[str]) -> dict[str, Answer]:
        """The libraries at these addresses and at those that a game's files name, with the modules they import."""
        named = [found.decode(errors="replace") for content in files.values() for found in _ADDRESS.findall(content)]
        answers: dict[str, Answer] = {}
        waiting = [*addresses, *named]
        for address in waiting:  # which grows
            answer = self.answer(address)
            if answer and address not in answers:
                answers[address] = answer
                waiting += _imports_of(address, answer.content)
        return answers


def _imports_of(address: str, content: bytes) -> Iterator[str]:
    for _, target, _ in _IMPORT.findall(content):
        if target.startswith((b".", b"https://")):
            yield urljoin(address, target.decode(errors="replace"))


def _as_module(package: _Package, file: Path) -> bytes:
    """What jsDelivr makes of a file for `/+esm`: a module whose imports are addresses."""
    source = file.read_bytes()
    if not _IS_MODULE.search(source):
        names = sorted(set(_EXPORTED.findall(source)) - {b"default", b"__esModule"})
        exports = b"".join(b"const $%b = module.exports.%b; export { $%b as %b };\n" % ((name,) * 4) for name in names)
        wrapped = b"(function (exports, define) {\n%b\n}).call(globalThis, module.exports);" % source
        return b"const module = { exports: {} };\n%b\n%bexport default module.exports;" % (wrapped, exports)

    own = f"{_NPM}/{package.name}@{package.version}/{file.relative_to(package.folder).as_posix()}"

    def with_address(found: re.Match[bytes]) -> bytes:
        target = found[2].decode(errors="replace")
        if target.startswith("."):
            address = urljoin(own, target)
        elif ":" in target:
            return found[0]
        elif target == package.name:
            address = f"{_NPM}/{target}@{package.version}"
        else:
            address = f"{_NPM}/{target}"
        return found[1] + f"{address}/{_AS_MODULE}".encode() + found[3]

    return _IMPORT.sub(with_address, source)
