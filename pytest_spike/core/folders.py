"""A game's files, from a folder and into one."""

from dataclasses import dataclass, field
from pathlib import Path

from pytest_spike.core.package import Files

_NEVER_A_GAMES = (".git", "node_modules", "__pycache__", ".DS_Store", "Thumbs.db")


@dataclass
class Found:
    """`left_out` are the special files and the links that lead elsewhere. If it `is_cut`, there was more."""

    files: dict[str, bytes] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    is_cut: bool = False


def read_folder(folder: Path, most_bytes: int, most_files: int, *, with_hidden: bool = True) -> Found:
    """Reading ends one byte or one file beyond the limits."""
    found, waiting, root = Found(), [folder], folder.resolve()
    while waiting:
        for path in sorted(waiting.pop().iterdir()):
            name = path.relative_to(folder).as_posix()
            if path.name in _NEVER_A_GAMES or (path.name.startswith(".") and not with_hidden):
                continue
            if path.is_dir() and not path.is_symlink():
                waiting.append(path)
            elif path.is_file() and path.resolve().is_relative_to(root):
                with path.open("rb") as file:
                    found.files[name] = file.read(most_bytes + 1)
                most_bytes -= len(found.files[name])
            else:
                found.left_out.append(name)
            if most_bytes < 0 or len(found.files) > most_files:
                found.is_cut = True
                return found
    return found


def write_folder(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
