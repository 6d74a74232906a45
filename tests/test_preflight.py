"""Each refusal and warning. The machine's own figures are replaced, since a test cannot fill its disk or memory."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from pytest_spike.browser.discovery import MARKER, BrowserFacts
from pytest_spike.cli import main
from pytest_spike.judging.jobs import JobResult
from pytest_spike.judging.workers import LocalWorker
from pytest_spike.preflight import machine
from tests.support import KEY, reply_with


@pytest.fixture
def preflight(run, provider, capsys):
    def preflight(*flags):
        code, said = main(["preflight", "--models", "v4-flash", "--variants", "bread", *flags]), capsys.readouterr()
        assert provider.requests == [] and KEY not in said.out + said.err
        return code, said.out + said.err

    return preflight


def test_a_fit_machine_passes_unbilled_and_writes_nothing(preflight, project):
    code, said = preflight()
    assert code == 0 and not (project.folder / "results").exists()
    for words in (
        "this run adds 6",
        "forecast: about ¥",
        "assuming",
        "Python 3",
        "Chromium",
        "answers",
        "served on this machine",
    ):
        assert words in said


async def test_the_forecast_comes_from_the_batchs_own_records_when_there_are_some(run, provider):
    await run(n=2)
    mean = provider.yuan() / 2
    assert f"about ¥{3 * mean:.4f}" in (heard := (await run(n=5)).heard) and "from this batch's 2 records" in heard


@pytest.mark.parametrize(
    ("target", "name", "value", "code", "told"),
    [
        (shutil, "disk_usage", SimpleNamespace(free=2**20), 4, "Too little disk"),
        (psutil, "virtual_memory", SimpleNamespace(available=2**28), 4, "Too little memory"),
        (psutil, "getloadavg", (999, 0, 0), 0, "warn   the CPU load is 999"),
    ],
)
def test_disk_memory_and_load(preflight, monkeypatch, target, name, value, code, told):
    monkeypatch.setattr(target, name, lambda *_: value)
    result = preflight()
    assert result[0] == code and told in result[1]


@pytest.mark.parametrize(
    ("config", "flags", "code", "told"),
    [
        ('[experiment]\nstatus = "formal"', [], 4, "needs a purpose"),
        (
            '[experiment]\nstatus = "formal"\npurpose = "x"\n[models.mine]',
            ["--models", "mine"],
            4,
            "which a formal batch needs",
        ),
        ("[models.mine]", ["--models", "mine"], 0, "warn   mine has no price"),
        ("", ["--budget", "0.1"], 0, "over what is left of the budget"),
        ("[limits]\nbatch_minutes = 30", [], 0, "set batch_minutes = 50 under [tool.spike.limits]"),
        ("", ["--out", "pyproject.toml/x.jsonl"], 4, "pyproject.toml/x.jsonl"),
    ],
)
def test_the_plan(preflight, project, monkeypatch, config, flags, code, told):
    project.configure(config)
    project.write("mine.py", "async def run_one(**_): ...")
    monkeypatch.syspath_prepend(project.folder)
    result = preflight(*flags)
    assert result[0] == code and told in result[1]


def test_an_unwritable_path(preflight):
    code, said = preflight("--out", "/proc/spike/x.jsonl")
    assert code == 4 and "Cannot write" in said


@pytest.mark.parametrize(
    ("name", "value", "told"), [("SPIKE_API_KEY", "", "No key"), ("SPIKE_CHROMIUM", "/none", "No browser")]
)
def test_no_key_or_no_browser(preflight, monkeypatch, name, value, told):
    monkeypatch.setenv(name, value)
    code, said = preflight()
    assert code == 4 and told in said


def test_missing_glyphs_are_a_warning(preflight, project):
    project.configure('[variants]\nbread = "\U00018b00\U000323af"')  # letters that no usual font has
    assert "no font has the briefs' letters" in preflight()[1]


@pytest.mark.parametrize("sandboxed", [True, False])
def test_it_says_when_the_sandbox_is_off(preflight, monkeypatch, sandboxed):
    async def describe(self, job):
        return JobResult(facts=BrowserFacts(version="1", missing="", fonts=[], sandboxed=sandboxed))

    monkeypatch.setattr(LocalWorker, "run", describe)
    assert ("games run without it" in preflight()[1]) != sandboxed


def test_a_refused_key_is_a_warning(preflight, provider, monkeypatch):
    monkeypatch.setattr(provider.RequestHandlerClass, "do_GET", lambda handler: reply_with(handler, 401, {}))
    code, said = preflight()
    assert code == 0 and "refuses the key in SPIKE_API_KEY" in said


def test_gateway_prices_are_read_when_a_group_is_named(preflight, project, provider, monkeypatch):
    entry = {"model_name": "mine", "quota_type": 0, "model_ratio": 1, "completion_ratio": 1}
    listing = {"data": [entry], "group_ratio": {"default": 1}}
    monkeypatch.setattr(provider.RequestHandlerClass, "do_GET", lambda handler: reply_with(handler, 200, listing))
    project.configure('[experiment]\ngateway_group = "default"\n[models.mine]')
    code, said = preflight("--models", "mine", "--budget", "5")
    assert code == 4 and "no price for deepseek-v4-flash" in said
    listing["data"].append(entry | {"model_name": "deepseek-v4-flash"})
    assert preflight("--models", "mine", "--budget", "5")[0] == 0


def test_a_leftover_browser_is_named_and_never_killed():
    launcher = (
        "import subprocess, sys; print(subprocess.Popen([sys.executable, '-c', 'import time; "
        f"time.sleep(60)', '{MARKER}=99999999'], stdout=-3).pid)"
    )
    leftover = psutil.Process(int(subprocess.check_output([sys.executable, "-c", launcher])))
    try:
        [told] = [finding.text for finding in machine.other_browsers() if f"pid {leftover.pid}," in finding.text]
        assert "a dead run left a browser" in told and "owner" in told and "age" in told and leftover.is_running()
    finally:
        leftover.kill()


@pytest.mark.parametrize(
    ("script", "finding"), [("echo GPU0, 5 MiB", ("ok", "GPU0, 5 MiB")), ("exit 9", ("warn", "nvidia-smi fails"))]
)
def test_a_local_models_accelerator(tmp_path, monkeypatch, script, finding):
    (tool := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    level, text = machine.accelerators()
    assert level == finding[0] and finding[1] in text
