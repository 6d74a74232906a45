"""Starting the engine's process. It comes before any heavy import, so that the two processes do theirs side by side."""

import subprocess
import sys

import pytest

from pytest_spike.core.interpreter import unoptimized_environment

EngineProcess = subprocess.Popen[bytes]


def spawn(config: pytest.Config) -> EngineProcess:
    # In a session of its own, so that a terminal's signals reach pytest alone and not the browsers.
    command = [sys.executable, "-P", "-m", "pytest_spike.run.process"]
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=unoptimized_environment(), start_new_session=True
    )

    def end() -> None:
        with process:  # which closes its pipes, and waits for it
            process.kill()

    config.add_cleanup(end)
    return process
