"""Finding and reading the config file."""

import json
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_spike.core.config import Settings
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import problems
from pytest_spike.gates.briefs_file import with_start
from pytest_spike.store.paths import shown


def _read(path: Path) -> dict[str, Any]:
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a"))
    except OSError as error:
        raise Refusal(f"Cannot read the config {shown(path)}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Refusal(f"The config {shown(path)} is not UTF-8. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = 'Text, and a name with dots or Chinese, goes in straight quotes: [models."gpt-4.1"], "奶茶" = "…".'
        raise Refusal(f"The config {shown(path)} is not valid TOML: {error}. {hint}") from None


def load(given: Path | None, root: Path) -> Settings:
    """The settings in the given file, or else in the project's pyproject.toml."""
    path = given or root / "pyproject.toml"
    if given is None and not path.is_file():
        return Settings()

    data = _read(path)
    if path.name == "pyproject.toml" or data.keys() == {"tool"}:
        misplaced = data.keys() & Settings.model_fields
        if misplaced:
            raise Refusal(f"In {shown(path)}, write [tool.spike.{min(misplaced)}] in place of [{min(misplaced)}].")
        data = data.get("tool", {}).get("spike", {})

    try:
        settings = Settings.model_validate(data)
    except ValidationError as error:
        problem = problems(error)[0]
        if problem.startswith("models.") and "choose" in problem:
            problem += ' If the name has a dot, quote it: [models."gpt-4.1"].'
        raise Refusal(f"In the config {shown(path)}, {problem}") from None
    variants = {name: with_start(each, path.parent, f"In {shown(path)}") for name, each in settings.variants.items()}
    return settings.model_copy(update={"variants": variants})
