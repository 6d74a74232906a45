"""The shape of the package, and how it fits into other people's projects."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

import pytest_spike
from pytest_spike.core.config import Limits
from pytest_spike.experiment import settings
from pytest_spike.flags import FLAGS
from tests.support import ROOT, UNPLAYED_SHOP, Project


def test_the_public_names():
    assert [getattr(pytest_spike, name).__name__ for name in pytest_spike.__all__] == [
        "BatchConfig",
        "Game",
        "RunRecord",
        "SpikeError",
        "Template",
        "run_matrix",
    ]


def test_the_docs_name_every_flag_and_limit_and_their_links_resolve():
    manual = (ROOT / "docs" / "configuration.md").read_text("utf-8")
    assert [name for name in FLAGS if f"-{name}" not in manual] + [
        name for name in Limits.model_fields if f"`{name}`" not in manual
    ] == []
    for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        links = re.findall(r"\]\((?!http)([^)#]+)", path.read_text("utf-8"))
        assert [link for link in links if not (path.parent / link).exists()] == []


def test_init_only_adds_and_its_config_is_valid_uncommented(tmp_path):
    project = Project(tmp_path / "other")
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "theirs"')
    texts = []
    for _ in range(2):
        assert project.spike("init", tmp_path).returncode == 0
        texts.append((tmp_path / "pyproject.toml").read_text())
    assert texts[0] == texts[1] and texts[0].startswith('[project]\nname = "theirs"\n')
    assert (tmp_path / "spike_tests" / "test_games.py").read_text() == (
        ROOT / "spike_tests" / "test_games.py"
    ).read_text()
    (tmp_path / "pyproject.toml").write_text(re.sub(r"(?m)^# (?=\[|\w+ =)", "", texts[0]))
    assert settings.load(None, tmp_path).models["my-model"].price.output == 8


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it(tmp_path, encoding):
    (path := tmp_path / "c.toml").write_bytes('[variants]\r\n"奶茶" = "奶茶店"\r\n'.encode(encoding))
    assert settings.load(path, tmp_path).variants["奶茶"].text == "奶茶店"


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*.*") if path.suffix != ".pyc"}


@pytest.mark.parametrize(("origin", "flags"), [("wheel", "--publish"), ("git", "--dry-run")])
def test_installed_outside_the_checkout_it_is_whole_and_runs(tmp_path, origin, flags):
    source, environment, work = tmp_path / "source", tmp_path / "venv", tmp_path / "work"
    shutil.copytree(ROOT / "pytest_spike", source / "pytest_spike", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    pip, python = [sys.executable, "-m", "pip", "--quiet"], environment / "bin" / "python"
    if origin == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source], check=True)
    else:
        for command in (
            ["init", "-q"],
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "t"],
        ):
            subprocess.run(["git", *command], cwd=source, check=True)
    venv.create(environment, symlinks=True)
    # The dependencies are borrowed from this environment, behind the new one, so that nothing is downloaded.
    (next(environment.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    target = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+{source.as_uri()}"
    subprocess.run(
        [python, *pip[1:], "install", "--no-deps", "--no-build-isolation", "--ignore-installed", target], check=True
    )
    installed = next(environment.glob("lib/*/site-packages/pytest_spike"))
    assert files_in(installed) == files_in(source / "pytest_spike")
    shutil.rmtree(source)

    work.mkdir()
    subprocess.run([environment / "bin" / "spike", "init"], cwd=work, check=True)
    (work / "conftest.py").write_text(
        f"import pytest_spike\nassert pytest_spike.__file__.startswith({str(environment)!r})"
    )
    demo = [python, "-m", "pytest", "spike_tests", "--models", "demo-pro", "--variants", "food", "--n", "1", flags]
    if origin == "wheel":
        (work / "unplayed.py").write_text(UNPLAYED_SHOP)
        demo += ["--template", "unplayed:t"]
    done = subprocess.run(demo, cwd=work, env=Project(tmp_path / "x").env, capture_output=True, text=True)
    made = "demo/feed/index.html" if origin == "wheel" else "dry-run/report.html"
    assert done.returncode == 0 and (work / "results/runs" / made).exists(), done.stdout + done.stderr
