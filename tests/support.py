"""What the tests and the benchmarks share: calibration games, a loopback provider, and a project to run pytest in."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import psutil

from pytest_spike.demo.endpoint import Answer, Endpoint
from pytest_spike.genres.shop import demo
from pytest_spike.llm.providers import PROVIDERS
from pytest_spike.system.folders import read_folder, write_folder

ROOT = Path(__file__).parent.parent
GAMES = ROOT / "tests" / "games"
GAME_NAMES = sorted(path.stem for path in (GAMES / "faults").iterdir())
KEY = "sk-test-0123456789abcdef"
OUTSIDE = [
    "SPIKE_BASE_URL",
    "SPIKE_API_KEY",
    "PYTEST_ADDOPTS",
]
OUTSIDE += [name for provider in PROVIDERS.values() for name in (*provider.key_envs, provider.url_env)]
QUICK = "[limits]\ndesign_interval = 0\nretry_seconds = 0.01\nkill_streak = 0\n"
FINISH, CHECK = ("finish", {}), ("check", {})

# A play of the shop takes 6 s or more. Tests whose subject is not the shop use one of these two templates.
LIGHT = """
from pytest_spike import Template
t = Template("light", briefs={"面包": "A page that counts clicks."}, aliases={"bread": "面包"})

@t.gate
async def counts(game):
    await game.click(5, 5)
    clicks, luck = await game.evaluate("[window.clicks, Math.random()]")
    assert clicks == 1, f"it counts {clicks}, with a luck of {luck}"  # so the reason depends on the seed
"""
COUNTER = "<script>clicks = 0; onclick = () => clicks += 1</script>"
UNPLAYED_SHOP = """
from pytest_spike import Template
from pytest_spike.genres.shop import shop
t = Template("unplayed", briefs=shop.briefs, aliases=shop.aliases, design=shop.design, demo=shop.demo(),
             booted=shop.booted)

@t.gate
async def starts(game):
    await game.advance(0.5)
    assert await game.evaluate("spike.snapshot().phase") in ("ready", "playing")
"""


def game(name, games=GAMES):
    return read_folder(games / name, 2**22, 100).files


def edited(files, *edits):
    files = dict(files)
    for path, old, new in edits:
        assert files[path].decode().count(old) == 1, (path, old)
        files[path] = files[path].decode().replace(old, new).encode()
    return files


def lay(files, folder):
    write_folder(folder, files)
    return folder


def faults(name, games=GAMES):
    """Each fault of a calibration game, by name: its label and its files."""
    listed = json.loads((games / "faults" / f"{name}.json").read_text("utf-8"))
    return {
        f["name"]: (f, edited(game(name, games), *((e["file"], e["find"], e["replace"]) for e in f["edits"])))
        for f in listed
    }


def write(path, content):
    return "write_file", {"path": path, "content": content}


def design_for(request):
    return demo.design(demo.THEMES[0], random.Random(request.run_id))


def hopeless(request):
    """A sound design, then never an index.html: killed at `structure` after four replies, with no play."""
    if not request.has_tools:
        return Answer(json.dumps(design_for(request)))
    return Answer("", [write(f"notes{request.turn}.txt", "x" * 2000), FINISH if request.turn else CHECK])


def competent(request):
    """A sound design and a game that works, in two replies."""
    if not request.has_tools:
        return Answer(json.dumps(design_for(request)))
    return Answer("", [*(write(path, content) for path, content in demo.ShopDemo().files().items()), FINISH])


def builds_a_counter(request):
    """A game that passes `LIGHT`, in one reply."""
    return Answer("", [write("index.html", COUNTER), FINISH])


class Provider(Endpoint):
    """A scripted endpoint. `mischief(handler, request)` may answer in its place, and then returns true."""

    def __init__(self, script=hopeless, latency=0):
        super().__init__(script, latency)
        self.requests = []
        self.mischief = lambda handler, request: False

    def respond(self, handler, request):
        self.requests.append(request)
        if not self.mischief(handler, request):
            super().respond(handler, request)

    def yuan(self, prices=(2, 0.04, 8), run_id=None):
        """The bill, by default at deepseek-v4-flash's prices."""
        charges = [c for c in self.bill if run_id in (None, c.request.run_id)]
        return (
            sum((c.input - c.cached) * prices[0] + c.cached * prices[1] + c.output * prices[2] for c in charges) / 1e6
        )


def reply_with(handler, status, body, media="application/json", **headers):
    handler.begin(status, media, **headers)
    handler.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())
    return True


def stream(handler, events):
    handler.begin(200, "text/event-stream")
    for event in events:
        handler.emit(event)
    return True


def read_lines(path):
    rows = []
    for line in path.read_bytes().split(b"\n") if path.exists() else []:
        if line.rstrip().endswith(b"}"):
            try:
                rows.append(json.loads(line.decode("utf-8-sig")))
            except ValueError:
                continue  # torn
    return rows


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def survivors(processes, seconds=30):
    """Those of `processes` that are still running after a while."""

    def running(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + seconds
    while (left := [*filter(running, processes)]) and time.monotonic() < deadline:
        time.sleep(0.1)
    return left


class Project:
    """A user's project, in which real pytest and spike processes run."""

    def __init__(self, folder, provider=None):
        self.folder = folder
        self.env = {name: value for name, value in os.environ.items() if name not in OUTSIDE and "XDIST" not in name}
        self.env["COLUMNS"] = "200"
        if provider:
            self.env |= {"SPIKE_BASE_URL": provider.url, "SPIKE_API_KEY": KEY}
        self.write("spike_tests/test_games.py", (ROOT / "spike_tests" / "test_games.py").read_text())
        self.configure(QUICK)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, "utf-8")

    def template(self, source):
        """Write a module that has a template `t`, and return the flags that choose it."""
        self.write("own_template.py", source)
        return ["--template", "own_template:t"]

    def configure(self, toml):
        tables = "\n".join(f"[tool.spike.{line[1:]}" if line.startswith("[") else line for line in toml.splitlines())
        # The development tools' own plugins would only slow each start.
        unloaded = " ".join(f"-p no:{name}" for name in ("hypothesispytest", "anyio", "timeout", "rerunfailures"))
        ini = f'testpaths = ["spike_tests"]\naddopts = "{unloaded}"'
        self.write("pyproject.toml", f"[tool.pytest.ini_options]\n{ini}\n{tables}\n")

    def start(self, *args, program="pytest"):
        command = [str(Path(sys.executable).with_name(program)), *map(str, args)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
        return subprocess.Popen(command, cwd=self.folder, env=self.env, start_new_session=True, **pipes)

    def finish(self, process, seconds=400):
        try:
            process.out = process.communicate(timeout=seconds)[0]
        finally:
            process.kill()
        return process

    def pytest(self, *args):
        return self.finish(self.start(*args))

    def spike(self, *args):
        return self.finish(self.start(*args, program="spike"))

    def batch(self, name="spike-runs"):
        return self.folder / "results" / "runs" / name

    def records(self, name="spike-runs"):
        return read_lines(self.folder / "results" / f"{name}.jsonl")

    def ledger(self, kind=None, name="spike-runs"):
        return [row for row in read_lines(self.batch(name) / "ledger.jsonl") if kind in (None, row["type"])]
