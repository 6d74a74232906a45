import socket

import pytest

from pytest_spike.system.privacy import Privacy, with_local_paths, without_keys, without_paths

KEY = "Zq8x-w41p"


@pytest.mark.parametrize(
    "command",
    [
        f"MY_API_KEY={KEY} agent",
        f"env 'OPENAI_API_KEY_WORK={KEY}' agent",
        f'export apiKey="{KEY}"; agent',
        f"agent --api-key {KEY} --model m",
        f"agent --auth-token={KEY}",
        f"aider --api-key deepseek={KEY}",
        f"curl -H 'Authorization: Bearer {KEY}'",
        f'curl -H "x-api-key: {KEY}"',
        f"agent --url https://me:{KEY}@host/v1",
        f"agent --url 'https://host/v1?key={KEY}&x=1'",
        f"""agent --config '{{"api_key": "{KEY}"}}'""",
        f"agent -k sk-ant-{KEY}",
        f"agent {KEY}.a1b2c3d4e5f6a7b8c9d0e1f2a3b4",
    ],
)
def test_a_key_that_is_typed_into_a_command_is_blanked_once_and_for_all(command):
    blanked = without_keys(command)
    assert KEY not in blanked and "[key]" in blanked and without_keys(blanked) == blanked


def test_what_is_no_key_stays():
    command = 'agent --max-tokens 64000000 --key-file secrets.json --api-key "$MY_KEY" --model claude-opus-4-5-20251101'
    params = {"prompt_cache_key": "one-for-all", "stop_token": "<|end|>", "max_thinking_tokens": 80000000}
    assert without_keys(command) == command and without_keys(params) == params


def test_a_key_among_parameters_is_blanked():
    params = {"extra": {"headers": {"Authorization": f"Bearer {KEY}"}}, "api_key": "another-one"}
    assert KEY not in str(without_keys(params)) and "another" not in str(without_keys(params))


def test_no_folder_and_no_computer_is_named_and_the_projects_folder_comes_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "gethostname", lambda: "my-laptop")
    command = f"sh {tmp_path}/agent.sh 2>/dev/null"
    assert with_local_paths(Privacy().hide(command)) == command != Privacy().hide(command)
    hidden = Privacy().hide("me@my-laptop: /etc/passwd, but not /game/js/a.js or http://host/etc/passwd")
    assert hidden.startswith("me@<computer>: <folder-") and hidden.endswith("/game/js/a.js or http://host/etc/passwd")


def test_commands_in_two_folders_stay_two_commands():
    first, second = (without_paths(f"sh /opt/{name}/agent.sh") for name in ("one", "two"))
    assert first != second and "opt" not in first and without_paths(first) == first
