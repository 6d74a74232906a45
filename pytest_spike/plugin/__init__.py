"""The pytest plugin. Every project that has it installed loads this module, so it imports nothing heavy."""

import sys
from collections.abc import Generator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING

import pytest

from pytest_spike import flags

if TYPE_CHECKING:
    from pytest_spike.core.records import RunRecord
    from pytest_spike.plugin.cells import Cells


class _Unrewritten:
    """pytest would compile all of a plugin's package anew for its asserts, at each start if it cannot cache."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("pytest_spike.") else None

    @classmethod
    def install(cls, config: pytest.Config) -> None:
        sys.meta_path.insert(0, cls)
        config.add_cleanup(lambda: sys.meta_path.remove(cls))


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup(
        "spike", "model-built games (each --spike-NAME is also --NAME, where no other plugin has that)"
    )
    for name, settings in flags.FLAGS.items():
        group.addoption(f"--spike-{name}", default=None, **settings)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None]:
    from pytest_spike.plugin import short_names

    short_names.hide_values(early_config.known_args_namespace.file_or_dir, args)
    yield
    early_config.stash[short_names.TYPED] = list(args)
    short_names.expand(parser, args)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    if hasattr(config, "workerinput"):
        if "spike" in config.workerinput:
            _Unrewritten.install(config)
            from pytest_spike.plugin.worker import Worker

            Worker(config).register()
    elif flags.given(config.option) and not config.option.help:
        _Unrewritten.install(config)
        from pytest_spike.plugin.start import start

        start(config)
    if config.pluginmanager.has_plugin("spike-cells"):
        # pytest-asyncio comes with this package, and would greet every run in a new project with this.
        config.addinivalue_line(
            "filterwarnings", 'ignore:The configuration option "asyncio_default_fixture_loop_scope"'
        )
    return (yield)


@pytest.fixture
def spike_run(request: pytest.FixtureRequest) -> "RunRecord":
    """The record of one (model, variant, repeat) cell. Tests that take it share the cell and pay nothing more."""
    cells: Cells | None = request.config.pluginmanager.get_plugin("spike-cells")
    if cells is None:
        pytest.skip("no model is named: give --models (--models demo needs no key), or --spike-dry-run")
    return cells.record_for(request.node, request.param)
