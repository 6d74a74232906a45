"""A generator of the user's."""

import asyncio
import json
import shutil
import subprocess
import sys

import pytest

from pytest_spike import BatchConfig, RunRecord, SpikeError, run_matrix
from pytest_spike.cli import main
from pytest_spike.generators import function
from tests.support import ROOT, faults, game

ACCEPT = {"last_verdict": {"decision": "accept", "layerResults": {"L1": {"passed": True}}}}


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda **flags: BatchConfig(
        **{"out_path": "out/b.jsonl", "models": ["org/any"], "variants": ["bread"], "n": 1} | flags
    )


def returning(result):
    async def run_one(*, game_id, brief, model, cfg):
        return result

    return run_one


async def test_a_result_becomes_a_record_and_only_new_records_are_returned(config):
    result = ACCEPT | {
        "finished": True, "wall_s": 3, "file_tree": ["a", "b"], "breaker_counters": {"model_calls": 5, "tool_calls": 9},
        "tokens": {"prompt": 30, "completion": 20, "cached": 10}, "cost": {"cost_rmb": 0.5}, "mine": object(),
    }  # fmt: skip
    [record] = await run_matrix(config(), run_one=returning(result))
    assert isinstance(record, RunRecord) and (record.run_id, record.model) == ("feie-org%2Fany-面包-0", "org/any")
    assert (record.pass_gate, record.cost_yuan, record.tokens_in, record.file_count, record.model_calls) == (
        True,
        0.5,
        30,
        2,
        5,
    )
    assert [r.run_id[-1] for r in await run_matrix(config(n=3), run_one=returning(result))] == ["1", "2"]


@pytest.mark.parametrize(
    ("result", "stage", "system"),
    [
        ({}, "extract", None),
        ({"circuit_break": {"kind": "stuck"}}, "extract", "presentation"),
        ({"last_verdict": {"decision": "fix"}}, None, None),
        ({"source_project": {"files": [{"path": "../../../../../up.js", "content": ""}]}}, "build", None),
    ],
)
async def test_anything_but_an_accept_is_a_kill(config, tmp_path, result, stage, system):
    [record] = await run_matrix(config(), run_one=returning(result))
    assert (record.decision, record.fail_stage, record.fail_system, record.cost_yuan) == ("kill", stage, system, None)
    assert not list(tmp_path.rglob("up.js"))


async def test_files_are_judged_by_our_gates_and_not_bought_again_for_want_of_a_browser(config, monkeypatch):
    files = [
        {"path": path, "content": content.decode()}
        for path, content in faults("kraeuter-kontor")["expired-order-never-replaced"][1].items()
    ]
    monkeypatch.setenv("SPIKE_CHROMIUM", "/no/browser")
    assert await run_matrix(config(), run_one=returning({"source_project": {"files": files}})) == []
    monkeypatch.delenv("SPIKE_CHROMIUM")
    [record] = await run_matrix(config(), run_one=returning(ACCEPT))
    assert (record.fail_gate, record.checkpoint_recovered) == ("H_progress", True)


@pytest.mark.parametrize("error", [ValueError("key sk-very-secret"), SystemExit(3), asyncio.CancelledError()])
async def test_one_cells_exception_never_touches_another(config, tmp_path, monkeypatch, error):
    async def run_one(*, game_id, brief, model, cfg):
        if game_id.endswith("1"):
            raise error
        return ACCEPT

    monkeypatch.setenv("MY_KEY", "sk-very-secret")
    assert [record.run_id[-1] for record in await run_matrix(config(n=3), run_one=run_one)] == ["0", "2"]
    [kept] = [path.read_text() for path in tmp_path.rglob("traceback.txt")]
    assert "raise error" in kept and "sk-very-secret" not in kept


@pytest.mark.parametrize(
    ("result", "told"),
    [
        (None, "returned NoneType, not a dict"),
        ({"tokens": {"prompt": "many"}}, "tokens.prompt"),
        ({"last_verdict": "yes"}, "last_verdict"),
    ],
)
async def test_a_malformed_result_is_named_and_is_no_kill(config, caplog, result, told):
    assert await run_matrix(config(), run_one=returning(result)) == []
    assert told in caplog.text


async def test_a_malformed_result_is_still_billed(config):
    broken = returning({"last_verdict": "yes", "cost": {"cost_rmb": 2}})
    assert await run_matrix(config(), run_one=broken) == []
    [record] = await run_matrix(config(), run_one=returning(ACCEPT | {"cost": {"cost_rmb": 1}}))
    assert record.cost_yuan == 3


async def test_a_results_text_is_stored_well_formed_and_without_keys(config, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-very-secret")
    verdict = {"decision": "fix", "reasons": ["half \ud83c of sk-very-secret"]}
    [record] = await run_matrix(config(), run_one=returning({"last_verdict": verdict}))
    assert record.reason.startswith("half \ufffd of ")
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"sk-very-secret" in path.read_bytes()]


@pytest.mark.parametrize(
    ("spec", "told"),
    [
        ("agent.py", "module:function"),
        ("absent:run", "No module named 'absent'"),
        ("agent:run_on", "did you mean run_one?"),
        ("agent:run_one", "wrong signature"),
        ("agent:plain", "not an async function"),
    ],
)
def test_a_bad_runner_is_refused(tmp_path, monkeypatch, spec, told):
    (tmp_path / "agent.py").write_text("async def run_one(brief): ...\ndef plain(**_): ...")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SpikeError) as refusal:
        function.load(spec)
    assert told in str(refusal.value)


def test_the_documented_example_works_with_and_without_pytest(project):
    shutil.copy(ROOT / "docs" / "examples" / "my_agent.py", project.folder)
    shutil.copytree(ROOT / "tests" / "games" / "naicha-pu", project.folder / "game")
    code = "import runpy, sys; runpy.run_path('my_agent.py', run_name='__main__'); assert 'pytest' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == 0 and "True" in done.stdout, done.stderr
    done = project.pytest(
        "--runner",
        "my_agent:run_one",
        "--models",
        "my-model",
        "--variants",
        "fruit",
        "--n",
        1,
        "--out=results/mine.jsonl",
    )
    assert done.returncode == 0 and "1 already measured" in done.out


def test_a_runner_is_found_from_a_subfolder(project):
    project.write("mine.py", f"async def run_one(**_):\n    return {ACCEPT}")
    project.folder, root = project.folder / "spike_tests", project.folder
    assert project.pytest("--runner", "mine:run_one", "--models", "m", "--n", 1).returncode == 0
    assert (root / "results" / "spike-runs.jsonl").exists()


async def test_overlapping_batches_each_keep_their_own_prints_and_leave_the_process_as_it_was(config, tmp_path):
    first_is_over, streams = asyncio.Event(), (sys.stdout, sys.stderr)

    async def run_one(*, game_id, brief, model, cfg):
        await (first_is_over.wait() if model == "b" else asyncio.sleep(0.2))
        print("said by", model)
        return ACCEPT

    async def batch(name):
        await run_matrix(config(models=[name], out_path=f"{name}.jsonl"), run_one)
        first_is_over.set()

    await asyncio.gather(batch("a"), batch("b"))
    assert sorted(path.read_text() for path in tmp_path.rglob("transcript.txt")) == ["said by a\n", "said by b\n"]
    assert (sys.stdout, sys.stderr) == streams


@pytest.mark.parametrize(
    ("second", "rows"),
    [({}, 1), ({"variants": ["food"], "game_id_prefix": "p"}, 1), ({"max_iters": 5}, 2), ({"runner": "other"}, 2)],
)
async def test_without_their_ledgers_records_are_pooled_only_if_made_alike(config, tmp_path, capsys, second, rows):
    for name, flags in (("a", {}), ("b", dict(second))):
        run_one = returning(ACCEPT)
        run_one.__name__ = flags.pop("runner", "mine")
        await run_matrix(config(out_path=f"{name}.jsonl", **flags), run_one)
    shutil.rmtree(tmp_path / "runs")
    main(["report", "--in", "a.jsonl", "b.jsonl", "--json"])
    assert len(json.loads(capsys.readouterr().out)["models"]) == rows


async def test_a_stored_result_binds_the_experiment_before_it_has_a_record(config, monkeypatch):
    files = [{"path": path, "content": content.decode()} for path, content in game("tacos").items()]
    monkeypatch.setenv("SPIKE_CHROMIUM", "/no/browser")
    await run_matrix(config(), run_one=returning({"source_project": {"files": files}}))
    with pytest.raises(SpikeError, match="--max-iters was 40"):
        await run_matrix(config(max_iters=5), run_one=returning(ACCEPT))
