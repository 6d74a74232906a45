"""The pytest plugin. Every project that has it installed loads this module, so it imports nothing heavy."""

import contextlib
from collections.abc import Awaitable, Callable, Generator
from typing import TYPE_CHECKING

import pytest

from pytest_spike import flags
from pytest_spike.plugin import compat

if TYPE_CHECKING:
    from pytest_spike.core.records import RunRecord
    from pytest_spike.gates.game import Game
    from pytest_spike.plugin.items import CellItems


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
            compat.skip_assert_rewriting(config)
            from pytest_spike.plugin.xdist_worker import XdistWorker

            XdistWorker(config).register()
    elif flags.given(config.option) and not config.option.help:
        compat.skip_assert_rewriting(config)
        from pytest_spike.system import channel

        # It starts before any heavy import, so that the two processes do theirs side by side.
        process = channel.spawn("pytest_spike.engine.process")
        config.add_cleanup(lambda: channel.end(*process))
        from pytest_spike.plugin.start import start

        start(config, process)

    if config.pluginmanager.has_plugin("spike-cells"):
        # pytest-asyncio comes with this package, and would greet every run in a new project with this.
        config.addinivalue_line(
            "filterwarnings", 'ignore:The configuration option "asyncio_default_fixture_loop_scope"'
        )
    return (yield)


@pytest.fixture
def spike_run(request: pytest.FixtureRequest) -> "RunRecord":
    """The record of one (model, variant, repeat) cell. Tests that take it share the cell and pay nothing more."""
    cells: CellItems | None = request.config.pluginmanager.get_plugin("spike-cells")
    if cells is None:
        pytest.skip("no model is named: give --models (--models demo needs no key), or --spike-dry-run")
    return cells.record_for(request.node, request.param)


@pytest.fixture
def spike_game() -> Generator[Callable[..., Awaitable["Game"]]]:
    """`game = await spike_game(folder, template=None, seed=0)`, to try a gate in an ordinary async test."""
    from pytest_spike.judging.bench import Bench

    with contextlib.closing(Bench()) as bench:
        yield bench.open
