"""The feed on disk: a static site. Each change is one rename, so a crash leaves no half of anything in it."""

import shutil
from pathlib import Path

from jinja2 import StrictUndefined, Template

from pytest_spike.browser import standalone
from pytest_spike.core.package import Files, version_id
from pytest_spike.core.text import marked
from pytest_spike.experiment.plan import Plan
from pytest_spike.pipeline.evidence import player_page
from pytest_spike.store import games
from pytest_spike.store.cell_state import Ended
from pytest_spike.store.paths import replace_file


class Changed(Exception):
    """A game's files are no longer those that were judged."""


def _render(name: str, **values: object) -> str:
    text = Path(__file__).with_name(name).read_text("utf-8")
    template = Template(text, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return str(template.render(**values))


def _shot(row: Ended) -> str:
    """The screenshot to show: the one from the middle of the game, if there is one."""
    return min(row.screenshots, key=lambda name: "middle" not in name)


class Feed:
    """A folder for each published game, and an index of them."""

    def __init__(self, plan: Plan) -> None:
        self._template = plan.template
        self._currency = plan.currency
        self._paths = plan.paths
        self._source = plan.source
        self._staging = plan.paths.folder / ".staging"

    def _player(self, row: Ended, files: Files) -> bytes:
        label = marked(row.title, self._source)
        links = _render("links.html.j2", run_id=row.record.run_id, shot=_shot(row), label=label)
        return player_page(files, label, self._template, links=links)

    def _stage(self) -> Path:
        shutil.rmtree(self._staging, ignore_errors=True)
        self._staging.mkdir()
        self._paths.feed.mkdir(exist_ok=True)
        return self._staging

    def has(self, run_id: str) -> bool:
        return (self._paths.feed / run_id / "index.html").is_file()

    def add(self, row: Ended) -> None:
        """Publish a game. Raises `Changed` if its files are not those that were judged."""
        record = row.record
        source = self._paths.cell(record.run_id)
        files = games.get(self._paths, record.run_id, record.version_id)
        if not files:
            raise Changed("its files have changed since they were judged")

        self.remove(record.run_id)
        staged = self._stage()
        (staged / "index.html").write_bytes(self._player(row, files))
        shutil.copyfile(source / _shot(row), staged / "screenshot.png")
        staged.rename(self._paths.feed / record.run_id)

    def remove(self, run_id: str) -> None:
        folder = self._paths.feed / run_id
        if folder.exists():
            folder.rename(self._stage() / "withdrawn")
            shutil.rmtree(self._staging)

    def page(self, row: Ended) -> bytes:
        """A game's page as the feed has it."""
        content = (self._paths.feed / row.record.run_id / "index.html").read_bytes()
        if version_id(standalone.unpack(content)) != row.record.version_id:
            raise Changed("its hash in the feed is not that of the judged game")
        return content

    def renew(self, row: Ended) -> None:
        """Put a published game in today's player."""
        path = self._paths.feed / row.record.run_id / "index.html"
        replace_file(path, self._player(row, standalone.unpack(path.read_bytes())))

    def write_index(self, published: list[Ended]) -> None:
        listed = [
            {
                "run_id": row.record.run_id,
                "title": row.title,
                "shot": _shot(row),
                "model": row.record.model,
                "cost": self._currency.text(row.record.cost_yuan),
            }
            for row in published
        ]

        staged = self._stage() / "index.html"
        page = _render("feed.html.j2", batch=self._paths.batch_id, source=self._source, games=listed)
        staged.write_text(page, "utf-8")
        staged.replace(self._paths.feed / "index.html")
        self._staging.rmdir()
