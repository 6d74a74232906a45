"""The arguments of a `Template`, checked, and the files that they name."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, InstanceOf, ValidationError

from pytest_spike.core.briefs import Brief, WrittenBrief
from pytest_spike.core.errors import Refusal
from pytest_spike.core.package import Files, GameLimits, path_problem
from pytest_spike.core.text import one_line
from pytest_spike.gates.parts import Demo, DesignStage, Inspection, Prompts
from pytest_spike.system.folders import read_folder

_MOST_MEGABYTES, _MOST_FILES = 50, 2000  # of a scaffold


def _no_text(path: Path) -> Path:
    if len(str(path)) > 200 or "\n" in str(path):
        raise ValueError
    return path


def _inside(path: Path) -> Path:
    if path.is_absolute() or ".." in path.parts:
        raise ValueError
    return path


def _distinct(briefs: Mapping[str, Brief]) -> Mapping[str, Brief]:
    if not briefs or len({name.casefold() for name in briefs}) < len(briefs):
        raise ValueError
    return briefs


_Place = Annotated[Path, AfterValidator(_no_text)]
_Briefs = Annotated[Mapping[Annotated[str, Field(pattern=r"^[^\s,，、]+$")], WrittenBrief], AfterValidator(_distinct)]
_Side = Annotated[int, Field(ge=100, le=4096, strict=True)]
_A_PATH = "a path, relative to this file"


class Arguments(BaseModel):
    """What a template says itself. What it leaves as None, it inherits from its base."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str = Field(pattern=r"^\w[\w .@-]{0,60}$", description="made of letters, digits, '.', '-' and spaces")
    prompt: _Place | InstanceOf[Prompts] | None = Field(description=_A_PATH)
    briefs_file: _Place | None = Field(description=_A_PATH)
    briefs: _Briefs | None = Field(
        description='a file, or a dict of distinct names, with no space or comma, to sentences: {"plain": "A walker."}'
    )
    scaffold: _Place | None = Field(description=_A_PATH)
    window: tuple[_Side, _Side] | None = Field(description="(width, height), each from 100 to 4096")
    fps: Annotated[int, Field(ge=1, le=240)] | None = Field(description="a whole number from 1 to 240")
    demo: _Place | InstanceOf[Demo] | None = Field(description=_A_PATH)
    locale: Annotated[str, Field(pattern=r"^[a-z]{2,3}(-\w{2,8})*$")] | None = Field(description='like "en-US"')
    device: str | None = Field(description='the name of a device, such as "Pixel 7"')
    touch_prompt: _Place | None = Field(description=_A_PATH)
    build: Annotated[str, Field(pattern=r"\S")] | None = Field(description='a shell command, such as "npm run build"')
    site: Annotated[_Place, AfterValidator(_inside)] | None = Field(description='a folder in the game, such as "dist"')
    limits: GameLimits | None = Field(description="a GameLimits")
    caveat: str | None = Field(description="a sentence")
    version: int | None = Field(description="a whole number")
    gate_seconds: float | None = Field(description="a number")
    aliases: Mapping[str, str] | None = Field(description="a dict of other names to the names of briefs")
    design: InstanceOf[DesignStage] | None = Field(description="a DesignStage")
    inspect: Inspection | None = Field(description="a function")
    booted: str | None = Field(description="a JavaScript expression")
    stuck_system: str | None = Field(description="a word")


def checked(place: str, given: dict[str, Any]) -> Arguments:
    given = given | {"briefs_file": None}
    if isinstance(given["briefs"], str | os.PathLike):
        given |= {"briefs": None, "briefs_file": given["briefs"]}
    try:
        return Arguments(**given)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        problem = error.errors()[0]
        if name == "briefs" and len(problem["loc"]) == 2:
            cause = problem["msg"].removeprefix("Value error, ")
            raise Refusal(f"{place}: in the brief {problem['loc'][1]}, {cause}.") from None
        wanted = Arguments.model_fields[name].description
        raise Refusal(f"{place}: {name} must be {wanted}, not {one_line(repr(given[name]), 80)}.") from None


def read_prompt(place: str, path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        home = "the working folder" if place == "--prompts" else "this file"
        raise Refusal(f"{place}: cannot read the prompt {path}: {error.strerror}. It is relative to {home}.") from None
    except UnicodeDecodeError:
        raise Refusal(f"{place}: the prompt {path} is not UTF-8. Save it as UTF-8.") from None
    if not text.strip():
        raise Refusal(f"{place}: the prompt {path} is empty. Say there what the model must build.")
    return text


def read_files(place: str, argument: str, folder: Path, *, with_hidden: bool = True) -> Files:
    if not folder.is_dir():
        raise Refusal(f"{place}: the {argument} {folder} is not a folder. It is relative to this file.")
    found = read_folder(folder, _MOST_MEGABYTES * 2**20, _MOST_FILES, with_hidden=with_hidden)
    if found.is_cut:
        raise Refusal(
            f"{place}: the {argument} {folder} is over {_MOST_MEGABYTES} MB or {_MOST_FILES:,} files. Trim it."
        )
    if found.left_out:
        raise Refusal(f"{place}: {found.left_out[0]} in the {argument} is a link to elsewhere. Copy the file in.")
    for problem in filter(None, map(path_problem, found.files)):
        raise Refusal(f"{place}: in the {argument}, {problem}.")
    return found.files
