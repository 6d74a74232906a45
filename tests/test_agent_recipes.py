"""docs/examples/agents.py, on scripted stand-ins that print what each real agent does, and the workflow's own step."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import LIGHT, ROOT, wait_until

EXAMPLES = ROOT / "docs" / "examples"
USED = {"inputTokens": 50, "cacheReadInputTokens": 40, "cacheCreationInputTokens": 10, "outputTokens": 20}
CLAUDE = {"type": "result", "subtype": "success", "is_error": False, "modelUsage": {"m": USED}, "total_cost_usd": 0.5}
CODEX = {"type": "turn.completed", "usage": {"input_tokens": 100, "cached_input_tokens": 40, "output_tokens": 20}}
GEMINI = {"type": "result", "stats": {"total_tokens": 120, "input_tokens": 100, "output_tokens": 5, "cached": 40}}
AIDER = {"event": "message_send", "properties": {"prompt_tokens": 100, "completion_tokens": 20, "cost": 0.5}}
TOKENS = {"input": 50, "output": 15, "reasoning": 5, "cache": {"read": 40, "write": 10}}
STEP = {"type": "step_finish", "part": {"reason": "stop", "cost": 0.5, "tokens": TOKENS}}


def mini(status):
    messages = [{"extra": {"response": {"usage": {"prompt_tokens": 100, "completion_tokens": 20}}}}]
    return {"info": {"exit_status": status, "model_stats": {"instance_cost": 0.5}}, "messages": messages}


@pytest.mark.parametrize(
    ("agent", "code", "printed", "logged", "ended"),
    [
        ("claude", 0, [CLAUDE], None, "done"),
        ("claude", 1, [CLAUDE | {"is_error": True, "subtype": "error_max_turns"}], None, "capped"),
        ("claude", 1, [CLAUDE | {"is_error": True}], None, "outage"),
        ("codex", 0, [CODEX], None, "done"),
        ("gemini", 0, [GEMINI], None, "done"),
        ("gemini", 53, [GEMINI], None, "capped"),
        ("gemini", 1, [GEMINI], None, "outage"),
        ("aider", 0, ["", "Tokens: 100 sent"], AIDER, "done"),
        ("aider", 0, ["", "Tokens: 100 sent", "litellm.RateLimitError: slow down"], AIDER, "outage"),
        ("opencode", 1, [{"type": "error"}, STEP], None, "done"),
        ("opencode", 0, [STEP, {"type": "error"}], None, "outage"),
        ("mini", 0, [], mini("Submitted"), "done"),
        ("mini", 0, [], mini("LimitsExceeded"), "capped"),
        ("mini", 1, [], mini("RateLimitError"), "outage"),
    ],
)
def test_each_recipe_reports_tokens_cost_and_ending(tmp_path, agent, code, printed, logged, ended):
    (tmp_path / "printed").write_text(
        "\n".join(each if isinstance(each, str) else json.dumps(each) for each in printed)
    )
    (tmp_path / "agent.json").write_text(json.dumps(logged))
    (tmp_path / agent).write_text(f"#!/bin/sh\ncat printed; exit {code}")
    (tmp_path / agent).chmod(0o755)
    environ = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SPIKE_MODEL": "m", "SPIKE_PROMPT_FILE": "printed"}
    environ["SPIKE_RESULT_FILE"] = "result.json"
    subprocess.run([sys.executable, EXAMPLES / "agents.py", agent], cwd=tmp_path, env=environ, check=True)

    told = json.loads((tmp_path / "result.json").read_text())
    assert (told["ended"], told["tokens"]["prompt"], told["tokens"]["completion"]) == (ended, 100, 20)
    assert told.get("cost") == (None if agent in ("codex", "gemini") else {"cost_usd": 0.5})


def test_a_cancelled_job_stops_in_good_order(project, provider):
    """GitHub sends the step's shell SIGINT, then SIGTERM, and kills it after ten seconds."""
    step = re.search(r"run: >-\n((?: {10}.*\n)+)", (EXAMPLES / "spike.yml").read_text())[1]
    project.write("step.sh", " ".join([*step.split(), *project.template(LIGHT)]))
    provider.latency = 60
    environ = project.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    shell = subprocess.Popen(["bash", "-e", "step.sh"], cwd=project.folder, env=environ, stdout=subprocess.DEVNULL)
    try:
        wait_until(lambda: provider.requests)
        shell.send_signal(signal.SIGINT)
        wait_until(lambda: project.ledger("stop"))
        time.sleep(0.5)
        shell.send_signal(signal.SIGTERM)
        shell.wait(30)
    finally:
        shell.kill()
    assert project.ledger()[-1]["type"] == "end" and (project.folder / "junit.xml").is_file()
