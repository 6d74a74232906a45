"""Preflight's look at the machine, and then at the browser."""

import platform
import socket
import sys
from importlib import metadata
from pathlib import Path

from pytest_spike.core.errors import InfraFault
from pytest_spike.experiment.plan import Plan
from pytest_spike.judging.judge import Judge
from pytest_spike.preflight import machine
from pytest_spike.preflight.finding import Finding


def _interpreter() -> Finding:
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("pytest-spike", "pytest", "playwright"))
    python = f"Python {platform.python_version()} ({sys.executable})"
    return Finding("ok", f"{python} in {Path.cwd()} on {socket.gethostname()}; {versions}")


async def _browser(plan: Plan, judge: Judge) -> list[Finding]:
    text = "".join(plan.briefs.values())
    letters = dict.fromkeys(letter for letter in text if letter.isalpha() and not letter.isascii())
    try:
        facts = await judge.describe_browser("".join(letters)[:40])
    except InfraFault as fault:
        return [Finding("refuse", str(fault))]

    found = [Finding("ok", f"Chromium {facts.version} starts")]
    if not facts.sandboxed:
        no_sandbox = "Chromium's sandbox cannot start here (it never can as root), so games run without it"
        found.append(Finding("warn", no_sandbox))
    if facts.missing:
        no_font = "no font has the briefs' letters, so items may look alike; install one, such as fonts-noto-cjk"
        found.append(Finding("warn", no_font))
    return found


def _refuses(found: list[Finding]) -> bool:
    return any(finding.level == "refuse" for finding in found)


async def run(plan: Plan, cells: int, asked: list[str], judge: Judge | None, local_browsers: int) -> list[Finding]:
    """Check this machine, and the browser if games will be played.

    With no `judge` the run is refused already, so no browser is started.
    """
    plays = plan.kind.always_hands_in_files
    if plays:
        # The scaffold is stored twice: in the game and in its page.
        scaffold_mb = 2.5 * sum(map(len, plan.template.scaffold.values())) / 2**20
        cell_mb = 2 + scaffold_mb
        browsers = local_browsers
    else:
        cell_mb = 0.02
        browsers = 0

    found = [
        _interpreter(),
        machine.writable(plan.paths),
        machine.disk(plan.paths, 20 + cells * cell_mb),
        machine.memory(browsers),
        machine.load(),
    ]
    if judge and judge.sites:
        await judge.sites.check()
        found.append(Finding("ok", "the build step works, in a sandbox"))
    if not plays or not judge or _refuses(found):
        return found  # a runner may bring its own verdicts, so its browser starts only when it is needed

    profiles = [plan.profiles[name] for name in asked]
    found += machine.other_browsers()
    if plan.source == "real" and any(profile.is_local for profile in profiles):
        found.append(machine.accelerators())
    found += await _browser(plan, judge)
    return found
