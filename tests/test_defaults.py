"""With default settings nothing is overspent, leaked, mixed up or passed by accident."""

import asyncio
import json
import re
import shlex
import shutil
import socket
import tempfile

import pytest

from pytest_spike import SpikeError
from pytest_spike.cli import main
from tests.support import QUICK, stream

ACCEPT = {"last_verdict": {"decision": "accept", "layerResults": {"L1": {"passed": True}}}}


def accepting(yuan=1, raises=lambda run_id: False):
    async def run_one(*, game_id, brief, model, cfg):
        if raises(game_id):
            raise RuntimeError("it fell over")
        return ACCEPT | {"cost": {"cost_rmb": yuan}}

    return run_one


async def test_no_two_cells_send_the_same_request_in_this_batch_or_the_next(run, provider):
    await run(n=2, do_design=False)
    await run(n=2, do_design=False, out_path="results/tomorrow.jsonl")
    assert len({json.dumps(request.body) for request in provider.requests}) == len(provider.requests) == 12
    assert len({request.body["messages"][0]["content"] for request in provider.requests}) == 1


async def test_another_models_reply_is_an_outage_until_the_config_says_that_it_is_the_same(run, provider, project):
    def renamed(handler, request):
        return "flash" in request.model and stream(
            handler, [e | {"model": "deepseek-v4-pro"} for e in provider.events(request)]
        )

    provider.mischief = renamed
    result = await run(models=["v4-pro", "v4-flash"], n=8)
    assert result.statuses[:8] == ["kill"] * 8 and "kill" not in result.statuses[8:] and "served_as" in result.heard
    project.configure(f'{QUICK}[models.v4-flash]\nserved_as = ["deepseek-v4-pro"]')
    assert (await run(models=["v4-pro", "v4-flash"], n=8)).statuses == ["kill"] * 16
    assert len(provider.requests) == 16 * 4


async def test_a_batch_that_had_a_budget_does_not_go_on_without_one(run, project):
    await run(accepting(), n=2, budget=5)
    shutil.rmtree(project.batch())
    assert not (await run(accepting(), n=2)).new_records
    with pytest.raises(SpikeError, match="Give --budget again"):
        await run(accepting(), n=50)
    assert len((await run(accepting(), n=50, budget=5)).new_records) == 3


@pytest.mark.parametrize("cheap_at_first", [0, 3])
async def test_a_runners_bill_passes_the_budget_by_one_cell_at_most(run, project, cheap_at_first):
    bill = []

    async def run_one(**_):
        bill.append(yuan := 0.1 if len(bill) < cheap_at_first else 16)
        await asyncio.sleep(0.01)
        return ACCEPT | {"cost": {"cost_rmb": yuan}}

    project.configure(f"{QUICK}[models.a]\nprice = {{input = 2, output = 8}}")
    await run(run_one, models=["a", "b", "c"], n=20, budget=50)
    assert 32 <= sum(bill) <= 50 + 16


async def test_a_call_that_is_cut_short_is_charged_to_the_budget_and_not_to_the_ranking(run, project):
    result = await run(accepting(4, lambda run_id: run_id[-1] == "1"), n=9, budget=19)
    assert result.statuses.count("accept") == 3 and result.summary.models[0].cost_per_success == 4
    assert "an estimated ¥5.00 on 1 call cut short" in (project.batch() / "spike-runs.report.md").read_text("utf-8")


async def test_calls_that_never_tell_their_cost_do_not_go_on_under_a_budget(run):
    result = await run(accepting(raises=bool), models=["unpriced"], n=9, budget=20)
    assert result.statuses.count("infra_fail") == 2 and "is unknown" in result.heard


async def test_settling_with_no_budget_stops_at_the_fixed_matrix_and_says_so_first(run, project):
    async def run_one(*, game_id, **_):
        return ACCEPT if game_id[-1] in "0246" else {}

    project.configure(f"{QUICK}[models.m]\nprice = {{input = 0, output = 10}}")
    result = await run(run_one, models=["m"], variants=[], settle=True, n=None)
    assert len(result.new_records) == 30 and "at the most, with 30 cells (6 repeats): about ¥25.50" in result.heard


async def test_a_cell_that_always_errors_does_not_freeze_its_model(run):
    result = await run(accepting(raises=lambda run_id: run_id.endswith("美食-0")), variants=[], settle=True, n=20)
    assert result.summary.field.leader and result.statuses.count("infra_fail") == 1


async def test_settling_a_part_of_the_batchs_briefs_is_refused(run):
    await run(accepting(), variants=["bread", "food"])
    with pytest.raises(SpikeError, match="also has cells of 美食"):
        await run(accepting(), settle=True)


async def test_a_runner_gets_a_models_name_as_it_was_typed_and_no_role(run, project):
    project.configure(f"{QUICK}[models.OPUS]\nprice = {{input = 1, output = 1}}")
    result = await run(accepting(), models=["opus", "m3", "fable"])
    assert [(model.name, model.baseline) for model in result.summary.models] == [
        ("opus", False),
        ("m3", False),
        ("fable", False),
    ]
    assert project.ledger("run")[0]["models"]["opus"].items() >= {"id": "opus", "role": "cheap"}.items()
    assert project.ledger("run")[0]["models"]["opus"]["tariff"]["input"] == 1


async def test_two_records_files_never_share_a_ledger(run, project, capsys):
    await run(dry_run=True, out_path="results/v1.5")
    with pytest.raises(SpikeError, match=r"share the folder .* with the batch v1\.5"):
        await run(dry_run=True, out_path="results/v1.6")
    assert main(["report"]) == 0 and main(["report", "--in", "results/v1.6"]) == 4


def test_a_flag_that_is_typed_twice_is_refused_and_one_in_addopts_gives_way(project, capsys):
    done = project.pytest("--dry-run", "--budget", 5, "--spike-budget=50")
    assert done.returncode == 4 and "--budget is given twice" in done.out
    project.env["PYTEST_ADDOPTS"] = "--n 3"
    done = project.pytest("--dry-run", "--n", 1)
    assert "replaces the one in addopts" in done.out and len(project.records("dry-run")) == 15
    for words in (["judge", ".", "--seed", "1", "--seed", "2"], ["preflight", "--n", "1", "--n", "2"]):
        assert main(words) == 4 and "given twice" in capsys.readouterr().err


def test_python_cannot_be_set_to_leave_out_a_gates_asserts(project):
    project.write("rules.py", "def check(x):\n    assert x == 1, 'x is wrong'")
    gate = "@t.gate\nasync def one(game):\n    rules.check(await game.evaluate('x'))"
    project.write("task.py", f"import rules\nfrom pytest_spike import Template\nt = Template('t')\n{gate}")
    project.write("game/index.html", "<script>x = 2</script>")
    project.env["PYTHONOPTIMIZE"] = "2"
    assert "x is wrong" in project.spike("judge", "game", "--template", "task:t").out
    project.pytest(
        "--template", "task:t", "--models", "m", "--n", 1, "--runner-command", f"cp {project.folder}/game/* ."
    )
    assert "x is wrong" in project.records()[0]["reason"]


def test_the_forwarded_folder_has_no_key_no_path_and_no_computer_and_its_next_command_works(project):
    typed, named, sent = "typed-0123456789", "named-abcdefgh", "sent-0123456789"
    project.configure(f'{QUICK}[models.m]\nkey_env = "WORK"\nparams = {{api_key = "{sent}"}}')
    project.env["WORK"] = named
    project.write("agent.sh", 'echo "$WORK $MY_KEY in $PWD on $(hostname)" | tee notes.txt; pwd >&2; echo > notes.txt')
    flags = [
        "--template",
        "snake",
        "--variants",
        "neon",
        "train",
        "--models",
        "m",
        "--n",
        1,
        f"--out={project.folder}/results/b.jsonl",
    ]
    done = project.pytest("spike_tests", *flags, "--runner-command", f"MY_KEY={typed} sh {project.folder}/agent.sh")
    stored = "".join(path.read_text("utf-8") for path in (project.folder / "results").rglob("*") if path.is_file())
    assert len(project.records("b")) == 2 and not re.search(f"{typed}|{named}|{sent}", stored + done.out)
    assert not re.search(rf"{tempfile.gettempdir()}/|\b{re.escape(socket.gethostname())}\b", stored)
    command = re.search("Next, run: pytest (.*)", done.out)[1].replace("[key]", "another-key-by-now")
    assert "2 already measured" in project.pytest(*shlex.split(command)).out
