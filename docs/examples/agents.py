"""Runs a coding agent for --runner-command, and reports its tokens, its cost and how it ended.

    pytest spike_tests --models MODEL --runner-command "python3 $PWD/agents.py AGENT [the agent's own flags]"

It needs nothing but Python and the agent. The agents write files and run commands without asking, with your rights.
"""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

MODEL = os.environ["SPIKE_MODEL"]
PROMPT = Path(os.environ["SPIKE_PROMPT_FILE"])
RESULT = Path(os.environ["SPIKE_RESULT_FILE"])
LOG = RESULT.with_name("agent.json")  # outside the game's folder
GEMINI_TURN_CAP = 53  # its exit code


def run(*command, stdin=PROMPT):
    """The agent's exit code and output. The output also goes to the cell's transcript as it comes."""
    lines = []
    pipes = {"stdout": subprocess.PIPE, "encoding": "utf-8", "errors": "replace"}
    with Path(stdin).open() as task, subprocess.Popen([*command, *sys.argv[2:]], stdin=task, **pipes) as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            lines.append(line)
    return process.returncode, "".join(lines)


def events(text):
    found = []
    for line in text.split("\n"):
        if line.startswith("{"):
            with contextlib.suppress(ValueError):
                found.append(json.loads(line))
    return found


def of_kind(kind, found):
    return [event for event in found if event.get("type") == kind]


def total(parts, *names):
    return sum(part.get(name) or 0 for part in parts for name in names)


def result(ended, prompt, completion, cached=0, cache_write=0, usd=None):
    """`prompt` includes the cached and written tokens. With no cost, the tokens are priced as the config says."""
    told = {"ended": ended}
    if prompt or completion:
        told["tokens"] = {"prompt": prompt, "completion": completion, "cached": cached, "cache_write": cache_write}
    if usd:
        told["cost"] = {"cost_usd": usd}
    return told


def claude():
    _, output = run("claude", "-p", "--model", MODEL, "--permission-mode", "acceptEdits", "--output-format", "json")
    last = [{"is_error": True}, *of_kind("result", events(output))][-1]
    ended = "done"
    if last.get("subtype") in ("error_max_turns", "error_max_budget_usd"):
        ended = "capped"
    elif last["is_error"]:
        ended = "outage"
    usage = list(last.get("modelUsage", {}).values())
    cached, written = total(usage, "cacheReadInputTokens"), total(usage, "cacheCreationInputTokens")
    prompt = total(usage, "inputTokens") + cached + written
    return result(ended, prompt, total(usage, "outputTokens"), cached, written, last.get("total_cost_usd"))


def codex():
    """It has no cap of its own, and states no cost."""
    _, output = run("codex", "exec", "--json", "-m", MODEL, "--sandbox", "workspace-write", "--skip-git-repo-check")
    usage = [turn["usage"] for turn in of_kind("turn.completed", events(output))]
    counts = (total(usage, name) for name in ("input_tokens", "output_tokens", "cached_input_tokens"))
    return result("done" if usage else "outage", *counts)


def gemini():
    """It states no cost."""
    code, output = run("gemini", "-m", MODEL, "--skip-trust", "--approval-mode", "yolo", "-o", "stream-json")
    stats = [last.get("stats") or {} for last in of_kind("result", events(output))[-1:]]
    prompt = total(stats, "input_tokens")
    with_thinking = max(total(stats, "output_tokens"), total(stats, "total_tokens") - prompt)
    ended = {0: "done", GEMINI_TURN_CAP: "capped"}.get(code, "outage")
    return result(ended, prompt, with_thinking, total(stats, "cached"))


def aider():
    """It exits with 0 whatever has happened."""
    quiet = ["--no-git", "--no-pretty", "--no-check-update", "--no-show-release-notes", "--no-show-model-warnings"]
    unasked = ["--yes-always", "--no-detect-urls", "--no-analytics", "--analytics-log", LOG]
    _, output = run("aider", "--model", MODEL, "--message-file", PROMPT, *quiet, *unasked, stdin=os.devnull)
    logged = events(LOG.read_text("utf-8")) if LOG.exists() else []
    replies = [event["properties"] for event in logged if event["event"] == "message_send"]
    after_the_last_reply = output.rpartition("\nTokens: ")[2]
    ended = "done"
    if not replies or re.search(r"^litellm\.\w*(Error|Timeout)", after_the_last_reply, re.M):
        ended = "outage"
    elif "reflections allowed, stopping" in after_the_last_reply:
        ended = "capped"
    counts = (total(replies, name) for name in ("prompt_tokens", "completion_tokens"))
    return result(ended, *counts, usd=total(replies, "cost"))


def opencode():
    """Its exit code does not tell, so its last step does."""
    _, output = run("opencode", "run", "--format", "json", "--model", MODEL)
    found = events(output)
    steps = [event["part"] for event in of_kind("step_finish", found)]
    endings = [event["type"] for event in found if event.get("type") in ("step_finish", "error")]
    ended = "outage"
    if endings[-1:] == ["step_finish"]:
        ended = "done" if steps[-1]["reason"] == "stop" else "capped"
    tokens = [step["tokens"] for step in steps]
    cached, written = (total([each["cache"] for each in tokens], name) for name in ("read", "write"))
    prompt = total(tokens, "input") + cached + written
    return result(ended, prompt, total(tokens, "output", "reasoning"), cached, written, total(steps, "cost"))


def mini():
    os.environ["MSWEA_CONFIGURED"] = "true"  # or it asks questions on its first start
    run("mini", "-m", MODEL, "-y", "--exit-immediately", "-o", LOG, "-t", PROMPT.read_text("utf-8"), stdin=os.devnull)
    if not LOG.exists():
        return result("outage", 0, 0)
    trajectory = json.loads(LOG.read_bytes())
    info = trajectory["info"]
    endings = {
        "Submitted": "done",
        **dict.fromkeys(("LimitsExceeded", "TimeExceeded", "RepeatedFormatError"), "capped"),
    }
    responses = [message.get("extra", {}).get("response") for message in trajectory["messages"]]
    usage = [response["usage"] for response in responses if isinstance(response, dict)]
    cached = total([each.get("prompt_tokens_details") or {} for each in usage], "cached_tokens")
    counts = total(usage, "prompt_tokens"), total(usage, "completion_tokens"), cached
    return result(endings.get(info["exit_status"], "outage"), *counts, usd=info["model_stats"]["instance_cost"])


AGENTS = {agent.__name__: agent for agent in (claude, codex, gemini, aider, opencode, mini)}

if __name__ == "__main__":
    if not sys.argv[1:] or sys.argv[1] not in AGENTS:
        sys.exit(f"Name an agent: {', '.join(AGENTS)}.")
    try:
        RESULT.write_text(json.dumps(AGENTS[sys.argv[1]]()))
    except FileNotFoundError as error:
        sys.exit(f"{error.filename} is not installed, or is not on PATH.")
