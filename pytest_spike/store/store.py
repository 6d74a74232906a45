"""The ledger on disk: one writer, append-only, each row durable before anything acts on it."""

import contextlib
import os
import socket
import time
from collections.abc import Callable, Iterator
from typing import BinaryIO

from filelock import FileLock, Timeout
from pydantic_core import PydanticSerializationError, to_json

from pytest_spike.core.errors import DiskFault, Refusal
from pytest_spike.core.text import digest, storable
from pytest_spike.store import rescue
from pytest_spike.store.paths import BatchPaths, shown
from pytest_spike.store.records_file import HOW_TO_OVERRULE, RecordsFile
from pytest_spike.store.replay import read_ledger
from pytest_spike.store.rows import MarkRow, ReplyRow, Row, ShelvedRow, StageRow, StopRow
from pytest_spike.store.state import State
from pytest_spike.system.privacy import Privacy

_RESERVE_BYTES = 16 * 2**20
_LINE_ENDS = [(character.encode(), f"\\u{ord(character):04x}".encode()) for character in "\x85\u2028\u2029"]


def holder(paths: BatchPaths) -> str | None:
    """Who is running this batch now, if anyone is."""
    if not (paths.folder / ".lock").exists():
        return None
    try:
        with FileLock(paths.folder / ".lock", timeout=0):
            return None
    except Timeout:
        return _described_holder(paths)
    except OSError:  # a read-only copy
        return None


def _this_machine() -> str:
    """A mark that tells machines apart without naming them, since the batch's folder gets forwarded."""
    return digest(socket.gethostname())[:4]


def _described_holder(paths: BatchPaths) -> str:
    try:
        pid, machine, since = (paths.folder / ".holder").read_text("utf-8").split("\n")
    except (OSError, ValueError):
        return "another process"
    if machine == _this_machine():
        return f"pid {pid} on this machine, since {since}"
    return f"pid {pid} on another machine, since {since}"


def busy(paths: BatchPaths) -> Refusal:
    """The refusal for a batch that another process is running."""
    who = holder(paths) or "another process"
    return Refusal(f"Batch {paths.batch_id} is being run by {who}. Wait for it, or use another --out.")


def _edits(file: RecordsFile, state: State) -> list[str]:
    """A line for the first record whose outcome has been changed by hand."""
    for run_id, record in file.records.items():
        known = state.cells[run_id].record if run_id in state.cells else None
        if known and known.pass_gate != record.pass_gate:
            return [f"The record of {run_id} was edited; the ledger was used instead. {HOW_TO_OVERRULE}"]
    return []


def read_batch(paths: BatchPaths) -> State:
    """A batch as it stands, for readers that do not write to it."""
    state = read_ledger(paths)
    file = RecordsFile.read(paths.records)
    if file.damage and not state.runs:
        raise file.refusal()
    if not holder(paths):
        state.problems += [*(f"{line}; the ledger was used instead" for line in file.damage), *file.repeated]
        state.problems += _edits(file, state)
        state.abandon_requests()
    state.adopt(file.records.values())
    return state


def _line(row: Row) -> bytes:
    try:
        line = row.model_dump_json().encode()
    except PydanticSerializationError:  # a lone surrogate
        line = to_json(storable(row.model_dump(), []))
    for raw, escaped in _LINE_ENDS:
        line = line.replace(raw, escaped)
    return line + b"\n"


class Ledger:
    """A batch's ledger, locked for one run. `state` follows each row that is appended."""

    def __init__(self, paths: BatchPaths, file: BinaryIO, durable: bool) -> None:
        self.paths = paths
        self.state = read_ledger(paths)
        self.privacy = Privacy()
        self.on_full: Callable[[str], None] = lambda reason: None
        self._file = file
        self._durable = durable
        self._reserve = paths.folder / ".reserve"
        self._unwritten = b""
        self._rescued = False
        self._torn = False
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            self._torn = file.read(1) != b"\n"
        self.state.abandon_requests()

    @classmethod
    @contextlib.contextmanager
    def open(cls, paths: BatchPaths, *, durable: bool = True, pid: int | None = None) -> Iterator["Ledger"]:
        """Lock a batch and open its ledger.

        `pid` is the process that a user would end to stop the run, if it is not this one.
        """
        who = f"{pid or os.getpid()}\n{_this_machine()}\n{time.strftime('%F %T')}"
        with contextlib.ExitStack() as stack:
            try:
                paths.folder.mkdir(parents=True, exist_ok=True)
                # The short wait outlasts a reader that is only asking whether the batch is running.
                stack.enter_context(FileLock(paths.folder / ".lock", timeout=0.3, thread_local=False))
                (paths.folder / ".holder").write_text(who, "utf-8")
                file = stack.enter_context(paths.ledger.open("a+b", buffering=0))
                rescue.restore(paths, file)
            except Timeout:
                raise busy(paths) from None
            except OSError as error:
                fix = "Free some disk or make it writable, or use another --out."
                raise Refusal(f"Cannot write in {shown(paths.folder)}: {error.strerror}. {fix}") from None
            ledger = cls(paths, file, durable)
            stack.callback(ledger._free_reserve)
            yield ledger

    def reserve_space(self) -> None:
        """Set disk space aside, so that replies in flight can still land when the disk fills."""
        try:
            self._reserve.write_bytes(os.urandom(_RESERVE_BYTES))
        except OSError:
            self._free_reserve()

    def _free_reserve(self) -> None:
        with contextlib.suppress(OSError):
            self._reserve.unlink()

    def append(self, row: Row) -> None:
        """Write a row, and apply it to the state.

        Raises DiskFault if the row is not in the ledger. It is then kept, and written as soon as it can be.
        """
        if self._torn:
            self._unwritten = b"\n" + _line(MarkRow(type="torn", batch_id=self.paths.batch_id))
            self._torn = False
        row.batch_id = self.paths.batch_id
        self._make_private(row)
        self._unwritten += _line(row)
        self.state.apply(row)
        try:
            self._write()
        except OSError as error:
            fix = "free some disk or make it writable, then run the same command"
            reason = f"cannot write {shown(self.paths.ledger)}: {error.strerror}; {fix}"
            try:
                self._write_in_need(reason)
            finally:
                self.on_full(reason)

    @contextlib.contextmanager
    def in_one_go(self) -> Iterator[None]:
        """Append many rows that nothing acts on yet. They become durable with the next row after them."""
        was_durable = self._durable
        self._durable = False
        try:
            yield
        finally:
            self._durable = was_durable

    def _make_private(self, row: Row) -> None:
        """Hide keys and paths in a row.

        Messages may quote a key or a path. What a model said is not touched, since it must be replayed.
        """
        if isinstance(row, ShelvedRow | StopRow):
            row.reason = self.privacy.hide(row.reason)
        elif isinstance(row, ReplyRow) and row.error:
            row.error = self.privacy.hide(row.error)
        elif isinstance(row, StageRow) and "reason" in row.data:
            row.data = self.privacy.hide_in(row.data)

    def _write_in_need(self, reason: str) -> None:
        """After a failed write, try again with the reserve freed, and then keep the rows elsewhere."""
        self._free_reserve()
        try:
            self._write()
        except OSError:
            self._rescued = True
            rescue.keep(self.paths, self._file.seek(0, os.SEEK_END), self._unwritten)
            raise DiskFault(reason) from None

    def _write(self) -> None:
        while self._unwritten:  # after a short write the rest follows, so a full disk leaves no damage behind it
            self._unwritten = self._unwritten[self._file.write(self._unwritten) :]
        if self._durable:
            os.fsync(self._file.fileno())
        if self._rescued:
            self._rescued = False
            rescue.discard(self.paths)
