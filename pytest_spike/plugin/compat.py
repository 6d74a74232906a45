"""All that this plugin uses of pytest's insides. CI runs it on the lowest pytest that it supports."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, TextIO

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks


class _Unrewritten:
    """Finds this package's modules before pytest's import hook does."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name.startswith("pytest_spike."):
            return PathFinder.find_spec(name, path)
        return None


def skip_assert_rewriting(config: pytest.Config) -> None:
    """Import the rest of this package without pytest's assert rewriting.

    pytest would compile all of a plugin's package anew for its asserts, at each start if it cannot
    cache.
    """
    sys.meta_path.insert(0, _Unrewritten)
    config.add_cleanup(lambda: sys.meta_path.remove(_Unrewritten))


def option_names(parser: pytest.Parser) -> set[str]:
    """Every option that pytest, a plugin or a conftest has registered."""
    groups = [*parser._groups, parser._anonymous]
    names: set[str] = set()
    for group in groups:
        for option in group.options:
            names.update(option.names())
    return names


def terminal_file(config: pytest.Config) -> TextIO:
    """The terminal's own stream. pytest's writer would count what is written as printed text."""
    return config.get_terminal_writer()._file


def drop_junit_entry(config: pytest.Config, report: pytest.TestReport) -> None:
    """Take a test's entry out of the JUnit report."""
    for plugin in config.pluginmanager.get_plugins():
        if hasattr(plugin, "node_reporters_ordered"):
            junit: Any = plugin
            junit.node_reporters_ordered.remove(junit.node_reporter(report))


def will_not_run(item: pytest.Item) -> bool:
    """Whether a skip or xfail mark keeps this test from running."""
    if not any(mark.name in ("skip", "skipif", "xfail") for mark in item.iter_markers()):
        return False
    try:
        expected_failure = evaluate_xfail_marks(item)
        return bool(evaluate_skip_marks(item) or (expected_failure and not expected_failure.run))
    except (Exception, pytest.fail.Exception):  # pytest will report it, and not run the test
        return True
