"""The builder's tools. Its files are held in memory, so no path that a model names ever touches the disk."""

import json

from pytest_spike.core.chat import Call, Tool
from pytest_spike.core.package import Files, GameLimits, package_problem, path_problem
from pytest_spike.core.text import well_formed


def _tool(name: str, description: str, **parameters: str) -> Tool:
    properties = {key: {"type": "string", "description": text} for key, text in parameters.items()}
    return Tool(name, description, {"type": "object", "properties": properties, "required": [*parameters]})


_PATH = "Relative to the game's folder, such as game.js"
TOOLS = (
    _tool("write_file", "Create a file, or replace it.", path=_PATH, content="The whole text of the file"),
    _tool(
        "edit_file",
        "Replace one piece of a file.",
        path=_PATH,
        old="Text that occurs in the file exactly once",
        new="What to put in its place",
    ),
    _tool("read_file", "Read a file.", path=_PATH),
    _tool("list_files", "List the files and their sizes."),
    _tool("check", "Play the game through every gate, and explain the first thing that fails."),
    _tool("finish", "Hand the game in as it stands."),
)


class ToolError(Exception):
    """A tool call failed. The model is told why, so that it can do better."""


class Unreadable(ToolError):
    """A call's arguments are not whole JSON. That may explain why a game was never written."""


def _where_json_broke(text: str) -> str:
    try:
        json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            return f"are cut off after {len(text):,} characters, at {text[-30:]!r}"
        around = text[max(0, error.pos - 30) : error.pos + 15]
        return f"are not JSON at character {error.pos:,}: {error.msg}, at {around!r}"
    except (ValueError, RecursionError):
        pass
    return "are not a JSON object"


def _tool_named(name: str) -> Tool:
    for tool in TOOLS:
        if tool.name == name:
            return tool
    names = ", ".join(tool.name for tool in TOOLS)
    raise ToolError(f"there is no tool {name[:60]!r}; use {names}")


def arguments_for(call: Call) -> dict[str, str]:
    """A call's arguments, checked against its tool. Raises `ToolError` if they do not fit."""
    name = call.name
    given = call.parsed()
    tool = _tool_named(name)
    if given is None:
        raise Unreadable(f"the arguments of {name} {_where_json_broke(call.arguments)}, so nothing was done")

    wanted = tool.parameters["required"]
    wrong = [key for key in wanted if not isinstance(given.get(key), str)]
    if wrong:
        raise ToolError(f"{name} needs {' and '.join(wrong)} as a string, so nothing was done")
    return {key: well_formed(given[key]) for key in wanted}


class Workspace:
    """The game's files, and a method for each tool that works on them."""

    def __init__(self, files: Files, scaffold: Files, limits: GameLimits) -> None:
        self._scaffold = scaffold
        self._limits = limits
        self.files = {**self._scaffold, **files}

    def _path(self, path: str) -> str:
        path = path.removeprefix("./")
        problem = path_problem(path)
        if problem:
            raise ToolError(problem)
        return path

    def write_file(self, path: str, content: str) -> str:
        files = self.files | {self._path(path): content.encode()}
        problem = package_problem(files, self._scaffold, self._limits)
        if problem:
            raise ToolError(f"not written, because then {problem}")
        self.files = files
        return f"Wrote {path} ({len(content.splitlines())} lines)."

    def read_file(self, path: str) -> str:
        content = self.files.get(self._path(path))
        if content is None:
            raise ToolError(f"there is no file {path}; the files are: {', '.join(self.files) or 'none'}")
        try:
            return content.decode()
        except UnicodeDecodeError:
            raise ToolError(f"{path} is not text") from None

    def edit_file(self, path: str, old: str, new: str) -> str:
        text = self.read_file(path)
        if old not in text:  # a scaffold's file may have been saved on Windows
            text = text.replace("\r\n", "\n")

        times = 0
        if old:
            times = text.count(old)
        if times != 1:
            fix = "read the file and copy the text exactly"
            if times:
                fix = "include more of the lines around it"
            raise ToolError(f"`old` occurs {times} times in {path}, not once, so nothing changed; {fix}")

        self.write_file(path, text.replace(old, new))
        line = text.count("\n", 0, text.index(old)) + 1
        return f"Edited {path} at line {line}."

    def list_files(self) -> str:
        lines = [f"{path} ({len(content)} bytes)" for path, content in self.files.items()]
        return "\n".join(lines) or "No files yet."
