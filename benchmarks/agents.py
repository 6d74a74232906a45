"""Real coding agents under docs/examples/agents.py, against a scripted endpoint on loopback.

    python -m benchmarks.agents claude codex gemini aider opencode mini

Each must be on PATH. It gets an empty home, a made-up key, and its telemetry and update checks off.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from pytest_spike.demo.endpoint import Answer
from tests.support import COUNTER, KEY, LIGHT, QUICK, ROOT, Project, Provider, reply_with, stream

WRITE = f"echo '{COUNTER}' > index.html"
RATE_LIMIT = {"error": {"type": "rate_limit_error", "code": 429, "message": "Rate limit reached."}}


class Agent(NamedTuple):
    """`cap` is the flags that stop it after two turns, or None if it has no such limit."""

    model: str
    cap: str | None


AGENTS = {
    "claude": Agent("claude-haiku-4-5", "--max-turns 2"),
    "codex": Agent("gpt-5-mini", None),
    "gemini": Agent("gemini-2.5-flash", ""),
    "aider": Agent("openai/gpt-4o-mini", None),
    "opencode": Agent("scripted/model", None),
    "mini": Agent("openai/gpt-4o-mini", "-c mini.yaml -c agent.step_limit=2"),
}


def environment(home, url, case):
    root = url.removesuffix("/v1")
    codex = f'name = "scripted"\nbase_url = "{url}"\nenv_key = "OPENAI_API_KEY"\nrequest_max_retries = 0'
    gemini = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
        "model": {"maxSessionTurns": 2 if case == "cap" else -1},
    }
    scripted = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": {"model": {}}}
    for path, text in {
        ".codex/config.toml": 'model_provider = "scripted"\ncheck_for_update_on_startup = false\n'
        f"[analytics]\nenabled = false\n[model_providers.scripted]\n{codex}",
        ".gemini/settings.json": json.dumps(gemini),
        ".config/opencode/opencode.json": json.dumps({"autoupdate": False, "provider": {"scripted": scripted}}),
    }.items():
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).write_text(text)
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), KEY),
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), root),
        "OPENAI_API_BASE": url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "OPENCODE_DISABLE_MODELS_FETCH": "true",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "1",
    }


class Model:
    """Writes the game in its first turn, and then stops, or goes on for ever, or is rate-limited."""

    def __init__(self, agent, case):
        self.agent, self.case = agent, case
        self.turns = 0

    def command(self):
        self.turns += 1
        if self.turns == 1:
            return WRITE
        if self.case == "cap":
            return f"ls -{self.turns % 2 * 'a'}l"
        return "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT" if self.agent == "mini" else None

    def answer(self, request):
        if self.agent == "aider":
            return Answer(f"index.html\n```html\n{COUNTER}\n```")
        command = request.has_tools and self.command()
        if not command:
            return Answer("Done.")
        if self.agent == "claude" and command == WRITE:
            return Answer("", [("Write", {"file_path": "index.html", "content": COUNTER})])
        name = "Bash" if self.agent == "claude" else "bash"
        return Answer("", [(name, {"command": command, "description": "A step"})])

    def in_another_format(self, handler, request):
        is_limited = self.case == "rate limit" and (self.turns or self.agent == "aider")
        if is_limited:
            return reply_with(handler, 429, RATE_LIMIT, **{"retry-after": "0"})
        formats = {"codex": self._responses, "gemini": self._gemini, "mini": self._whole}
        return self.agent in formats and formats[self.agent](handler, self.command())

    def _responses(self, handler, command):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        if command:
            item = {"type": "function_call", "call_id": "c", "name": "exec_command"}
            item["arguments"] = json.dumps({"cmd": command})
        usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
        done = {"type": "response.completed", "response": {"id": "r", "usage": usage}}
        return stream(handler, [{"type": "response.output_item.done", "item": item}, done])

    def _gemini(self, handler, command):
        part = {"text": "Done."}
        if command:
            part = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
        usage = {"promptTokenCount": 1000, "candidatesTokenCount": 60, "thoughtsTokenCount": 40}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return stream(handler, [{"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": 1100}}])

    def _whole(self, handler, command):
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        message = {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": function}]}
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
        choices = [{"index": 0, "message": message, "finish_reason": "tool_calls"}]
        return reply_with(handler, 200, {"id": "r", "model": "gpt-4o-mini", "choices": choices, "usage": usage})


def tried(name, case):
    agent, model = AGENTS[name], Model(name, case)
    with tempfile.TemporaryDirectory() as folder, Provider(model.answer) as provider:
        provider.mischief = model.in_another_format
        project = Project(Path(folder))
        project.configure(f"{QUICK}request_seconds = 120")
        project.env = environment(Path(folder) / "home", provider.url, case)
        command = f"{sys.executable} {ROOT}/docs/examples/agents.py {name} {agent.cap if case == 'cap' else ''}"
        done = project.pytest(*project.template(LIGHT), "--models", agent.model, "--n", 1, "--runner-command", command)
        [reply] = project.ledger("reply") or sys.exit(done.out)
        if os.environ.get("SHOW_TRANSCRIPTS"):
            print(next(project.batch().glob("cells/*/transcript.txt")).read_text()[-2500:])
        verdicts = ["passed" if record["pass_gate"] else "failed" for record in project.records()]
    ended = (reply["result"] or {}).get("ended") or reply["error"].partition(":")[0]
    usage = reply["usage"] or {}
    bill = f"{usage.get('input')} in, {usage.get('output')} out, ¥{reply['costYuan']}"
    return f"{name:9}{case:11}{ended}; {verdicts[0] if verdicts else 'no verdict'}; {bill}"


if __name__ == "__main__":
    for name in sys.argv[1:]:
        for case in ("good game", "cap", "rate limit"):
            if case != "cap" or AGENTS[name].cap is not None:
                print(tried(name, case), flush=True)
