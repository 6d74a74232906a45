"""`spike init` and `spike install-browser`."""

import asyncio
import os
import shutil
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from pytest_spike.browser.discovery import SETTING, BrowserFacts, NoBrowser
from pytest_spike.judging.jobs import DescribeJob
from pytest_spike.judging.workers import LocalWorker
from pytest_spike.system import sandbox

_STARTER = Path(__file__).with_name("starter")
_FONTS = ("fonts-noto-cjk", "fonts-noto-color-emoji")


def init(options: Namespace) -> int:
    """Write a starter test and config into a project. Nothing that is there is changed."""
    test = options.folder / "spike_tests" / "test_games.py"
    pyproject = options.folder / "pyproject.toml"
    if test.exists():
        print(f"Kept {test}")
    else:
        test.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(_STARTER / "test_games.py.txt", test)
        print(f"Wrote {test}")

    existing = b""
    if pyproject.exists():
        existing = pyproject.read_bytes()
    if b"tool.spike" in existing:
        print(f"Kept the config in {pyproject}")
    else:
        with pyproject.open("ab") as file:
            if existing:
                file.write(b"\n\n")
            file.write((_STARTER / "config.toml").read_bytes())
        print(f"Added a commented config to {pyproject}")

    print("Runs write to results/, which you may want git to ignore. Try, with no key:")
    print("  pytest spike_tests --models demo-pro demo-flash --n 1 --min-pass-rate 0 --out=results/first-try.jsonl")
    return 0


async def _describe() -> BrowserFacts:
    worker = LocalWorker()
    try:
        result = await worker.run(DescribeJob(text="中文字体🍞"))
    finally:
        await worker.close()
    assert result.facts
    return result.facts


def _run(*command: str) -> bool:
    print(f"$ {' '.join(command)}")
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, timeout=900, check=False).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _from_system(*packages: str) -> bool:
    """Install packages with apt, but only as root: nothing here asks for a password."""
    if not (shutil.which("apt-get") and os.geteuid() == 0):
        return False
    _run("apt-get", "update", "-qq")
    return _run(
        "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", "-qq", "--no-install-recommends", *packages
    )


def install_browser(options: Namespace) -> int:
    ways = [
        lambda: _run(sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"),
        lambda: _from_system("chromium-headless-shell", *_FONTS),
        lambda: _from_system("chromium", *_FONTS),
    ]
    while True:
        try:
            facts = asyncio.run(_describe())
            break
        except NoBrowser:
            if os.environ.get(SETTING):
                raise
            if not ways:
                fix = (
                    "Install Chromium or Chrome (on Debian: "
                    f"sudo apt-get install chromium {' '.join(_FONTS)}), or set {SETTING}."
                )
                raise NoBrowser(f"No browser starts, and none could be installed. {fix}") from None
            ways.pop(0)()
    if facts.missing and not _from_system(*_FONTS):
        print(f"No font has {facts.missing}. Install {' and '.join(_FONTS)}, or some games cannot be judged.")
    if sys.platform == "linux" and not shutil.which(sandbox.PROGRAM) and not _from_system("bubblewrap"):
        print("A template with a build step also needs bubblewrap (on Debian: sudo apt-get install bubblewrap).")
    print(f"Chromium {facts.version} is ready.")
    return 0
