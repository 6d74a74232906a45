"""The ledger on disk: one writer, append-only, each row durable before anything acts on it."""

import contextlib
import getpass
import os
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from filelock import FileLock, Timeout
from pydantic import ValidationError

from pytest_spike.core.errors import InfraFault, Refusal
from pytest_spike.core.records import FORMAT
from pytest_spike.core.text import problems
from pytest_spike.ledger.paths import BatchPaths, shown
from pytest_spike.ledger.records_file import RecordsFile
from pytest_spike.ledger.rows import ROW, MarkRow, Row, RunRow
from pytest_spike.ledger.state import State

_RESERVE_BYTES = 4 * 2**20
_LINE_ENDS = [(character.encode(), f"\\u{ord(character):04x}".encode()) for character in "\x85\u2028\u2029"]


def replay(lines: Iterable[bytes], name: str) -> State:
    state, damage = State(), ""
    for number, line in enumerate(lines, 1):
        if not (text := line.removeprefix(b"\xef\xbb\xbf").strip()):
            continue
        try:
            row = ROW.validate_json(text)
        except ValidationError as error:
            state.problems += filter(None, [damage])
            # A last line with no line end was torn by a crash, which is no damage.
            damage = f"{name} line {number} cannot be read ({problems(error)[0][:120]})" * line.endswith(b"\n")
            continue
        if isinstance(row, RunRow) and row.format > FORMAT:
            raise Refusal(
                f"{name} line {number} has format {row.format}, which is newer than this pytest-spike. Upgrade it."
            )
        if damage and row.type != "torn":
            state.problems.append(damage)
        damage = ""
        state.apply(row)
    state.problems += filter(None, [damage])
    return state


def read_ledger(paths: BatchPaths) -> State:
    try:
        with paths.ledger.open("rb") as file:
            return replay(file, shown(paths.ledger))
    except (FileNotFoundError, NotADirectoryError):
        return State()
    except OSError as error:
        raise Refusal(f"Cannot read {shown(paths.ledger)}: {error.strerror}.") from None


def adopt(state: State, file: RecordsFile) -> None:
    """Records that the ledger does not know count as done, and as spent."""
    for run_id, record in file.records.items():
        if not (entry := state[run_id]).record:
            entry.record = record
            if not entry.spend.calls and entry.spend.known is None:
                state.total.known = (state.total.known or 0) + (record.cost_yuan or 0)
                state.total.uncertain += record.cost_uncertain_yuan


def holder(paths: BatchPaths) -> str | None:
    """Who is running this batch now, if anyone is."""
    if (paths.folder / ".lock").exists():
        try:
            with FileLock(paths.folder / ".lock", timeout=0):
                return None
        except Timeout:
            with contextlib.suppress(OSError):
                return (paths.folder / ".holder").read_text("utf-8") or "another process"
            return "another process"
        except OSError:  # a read-only copy
            return None
    return None


def read_batch(paths: BatchPaths) -> State:
    """A batch as it stands, for readers that do not write to it."""
    state, file = read_ledger(paths), RecordsFile.read(paths.records)
    alive = holder(paths)
    if file.damage and not state.runs:
        raise file.refusal()
    if not alive:
        state.problems += [*(f"{line}; the ledger was used instead" for line in file.damage), *file.repeated]
        state.abandon_requests()
    adopt(state, file)
    return state


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "an unknown user"


class Ledger:
    def __init__(self, paths: BatchPaths, file: BinaryIO, state: State, durable: bool) -> None:
        self.paths = paths
        self.state = state
        self.on_full: Callable[[str], None] = lambda reason: None
        self._file = file
        self._durable = durable
        self._reserve = paths.folder / ".reserve"
        self._batch_id = paths.batch_id
        self._torn = False
        self._waiting: list[bytes] = []

    @classmethod
    @contextlib.contextmanager
    def open(cls, paths: BatchPaths, *, durable: bool = True) -> Iterator["Ledger"]:
        with contextlib.ExitStack() as stack:
            try:
                paths.folder.mkdir(parents=True, exist_ok=True)
                # The short wait outlasts a reader that is only asking whether the batch is running.
                stack.enter_context(FileLock(paths.folder / ".lock", timeout=0.3, thread_local=False))
                who = f"pid {os.getpid()} of {_user()} on {socket.gethostname()}, since {time.strftime('%F %T')}"
                (paths.folder / ".holder").write_text(who, "utf-8")
                file = stack.enter_context(paths.ledger.open("a+b", buffering=0))
            except Timeout:
                who = holder(paths) or "another process"
                raise Refusal(
                    f"Batch {paths.batch_id} is being run by {who}. Wait for it, or use another --out."
                ) from None
            except OSError as error:
                raise Refusal(f"Cannot write in {shown(paths.folder)}: {error.strerror}. Use another --out.") from None
            ledger = cls(paths, file, read_ledger(paths), durable)
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                ledger._torn = file.read(1) != b"\n"
            ledger.state.abandon_requests()
            stack.callback(ledger._reserve.unlink, missing_ok=True)
            yield ledger

    def reserve_space(self) -> None:
        """Set disk space aside, so that replies in flight can still land when the disk fills."""
        with contextlib.suppress(OSError):
            self._reserve.write_bytes(os.urandom(_RESERVE_BYTES))

    def append(self, row: Row) -> None:
        """Raises InfraFault if the row is not on disk. It is then kept, and written with the next that can be."""
        row.batch_id = self._batch_id
        self._waiting.append(self._line(row))
        self.state.apply(row)
        try:
            self._write()
        except OSError as error:
            reason = f"cannot write {shown(self.paths.ledger)}: {error.strerror}"
            self._reserve.unlink(missing_ok=True)
            try:
                self._write()
            except OSError:
                raise InfraFault(reason) from None
            finally:
                self.on_full(reason)

    @staticmethod
    def _line(row: Row) -> bytes:
        line = row.model_dump_json().encode()
        for raw, escaped in _LINE_ENDS:
            line = line.replace(raw, escaped)
        return line + b"\n"

    def _write(self) -> None:
        if self._torn:
            self._waiting.insert(0, b"\n" + self._line(MarkRow(type="torn", batch_id=self._batch_id)))
            self._torn = False
        while self._waiting:  # after a short write the rest follows, so a full disk leaves no damage behind it
            rest = self._waiting[0][self._file.write(self._waiting[0]) :]
            self._waiting[:1] = [rest] if rest else []
        if self._durable:
            os.fsync(self._file.fileno())
