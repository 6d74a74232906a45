"""The records file: a copy of the ledger's records, or another tool's file with no ledger behind it."""

import codecs
import json
import os
import time
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from pytest_spike.core.errors import Refusal
from pytest_spike.core.records import FORMAT, RunRecord
from pytest_spike.core.text import name_key, problems
from pytest_spike.store.paths import replace_file, shown

HOW_TO_OVERRULE = "To change an outcome, run `spike overrule RUN_ID pass|fail --why TEXT`."
_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass
class RecordsFile:
    """The file as it was read, with what is wrong in it."""

    path: Path
    records: dict[str, RunRecord] = field(default_factory=dict)
    damage: list[str] = field(default_factory=list)
    repeated: list[str] = field(default_factory=list)
    _encoding: str = "utf-8"
    _tail: str = ""  # a last line with no line end

    @classmethod
    def read(cls, path: Path) -> "RecordsFile":
        file = cls(path)
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            return file
        except OSError as error:
            raise Refusal(
                f"Cannot read {shown(path)}: {error.strerror}. Name a records file, such as results/x.jsonl."
            ) from None

        # The mark is left in the text, so that what is appended gets no second one.
        file._encoding = _MARKS.get(content[:2], "utf-8")
        if file._encoding == "utf-8":
            text = content.decode("utf-8", "surrogateescape")
        else:
            text = content.decode(file._encoding, "replace")

        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        file._tail = lines[-1].lstrip("\ufeff")
        for number, line in enumerate(lines, 1):
            stripped = line.strip("\ufeff\x1a \t")
            if stripped:
                file._take(stripped, f"{shown(path)} line {number}")
        return file

    def _take(self, line: str, place: str) -> None:
        try:
            record = RunRecord.model_validate_json(line.encode())
        except UnicodeEncodeError:
            return self.damage.append(f"{place} is not UTF-8")
        except ValidationError as error:
            return self.damage.append(f"{place} is not a record ({problems(error)[0]})")
        if (record.format or 0) > FORMAT:
            raise Refusal(f"{place} has format {record.format}, which is newer than this pytest-spike. Upgrade it.")

        earlier = self.records.get(record.run_id)
        if earlier and name_key(earlier.model) != name_key(record.model):
            return self.damage.append(f"{place} gives the run_id {record.run_id} of {earlier.model} to {record.model}")
        if earlier:
            self.repeated.append(f"{place} repeats the run_id {record.run_id}; the later line counts")
        self.records[record.run_id] = record
        return None

    def refusal(self) -> Refusal:
        return Refusal(f"{self.damage[0]}. A records file is UTF-8, one JSON record a line: fix or remove that line.")

    def edited(self, known: dict[str, RunRecord]) -> list[str]:
        """The cells whose lines are not what the ledger has."""
        return [run_id for run_id, record in known.items() if self.records.get(run_id, record) != record]

    def rewrite(self, changed: dict[str, RunRecord]) -> None:
        self.records = self.records | changed
        self._encoding = "utf-8"
        self._tail = ""
        replace_file(self.path, b"".join(map(self._line, self.records.values())), durable=True)

    def reconcile(self, known: dict[str, RunRecord], *, has_ledger: bool) -> list[str]:
        """Make the file hold every record that the ledger knows. Returns what the user should hear."""
        missing = [record for run_id, record in known.items() if run_id not in self.records]
        edited = self.edited(known)
        tail = self._tail.encode(self._encoding, "surrogateescape")
        said = []
        if len(self.damage) == 1 and tail and any(self._line(record).startswith(tail) for record in missing):
            os.truncate(self.path, self.path.stat().st_size - len(tail))  # our own append, torn by a crash
            self._tail = ""
        elif any(record.format is None for record in self.records.values()) or not has_ledger:
            if self.damage:  # another tool's lines are never rewritten
                raise self.refusal()
        elif self.damage or edited or self.repeated:
            kept = self.path.with_name(f"{self.path.name}.damaged-{int(time.time())}")
            replace_file(kept, self.path.read_bytes())
            self.rewrite(known)
            cause = (self.damage or self.repeated or [f"the record of {edited[0]} was edited"])[0]
            rebuilt = f"{cause}. Rebuilt the file from the ledger; the old one is {shown(kept)}."
            return [f"{rebuilt} {HOW_TO_OVERRULE}" if edited else rebuilt]

        if missing:
            self.append(*missing)
            said.append(f"Restored {len(missing)} of the records in {shown(self.path)} from the ledger.")
        return said

    def _line(self, record: RunRecord) -> bytes:
        line = record.model_dump_json()
        # These are line ends to Python's splitlines, and so to many readers.
        for character in "\x85\u2028\u2029":
            line = line.replace(character, json.dumps(character)[1:-1])
        return f"{line}\n".encode(self._encoding)

    def append(self, *records: RunRecord) -> None:
        """Add records to the file.

        Needs no fsync: what a crash loses here, the next run restores from the ledger.
        """
        line_end = b""
        if self._tail:
            line_end = "\n".encode(self._encoding)
        with self.path.open("ab") as file:
            file.write(line_end + b"".join(map(self._line, records)))
        self._tail = ""
        self.records |= {record.run_id: record for record in records}
