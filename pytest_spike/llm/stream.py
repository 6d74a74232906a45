"""From the bytes of a reply to its JSON payloads, however they are split.

httpx-sse would lose paid replies here: it refuses a stream with the wrong content type and a body that is plain JSON,
and drops a last event that no blank line follows. It also buffers a line of any length.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from pytest_spike.llm.faults import ProviderFault

_LINE_END = re.compile(rb"[\r\n]")


class Payloads:
    """Reads server-sent events, or JSON lines. A body that has none is kept whole, as `other`."""

    def __init__(self, *, is_json_lines: bool = False) -> None:
        self._is_json_lines = is_json_lines
        self.other = bytearray()
        self.done = False
        self._line = bytearray()
        self._data = b""

    @property
    def held(self) -> int:
        """The bytes that are not part of any payload yet."""
        return len(self.other) + len(self._line) + len(self._data)

    def feed(self, chunk: bytes) -> Iterator[dict[str, Any]]:
        """Yield the payloads that this chunk completes."""
        *ended, rest = _LINE_END.split(chunk)
        for piece in ended:
            line = bytes(self._line) + piece
            self._line = bytearray()
            yield from self._read(line.removeprefix(b"\xef\xbb\xbf"))
        self._line += rest

    def close(self) -> Iterator[dict[str, Any]]:
        yield from self.feed(b"\n")
        if self._data:
            raise ProviderFault("retry", "the stream has an event that is cut off or not JSON", billed=True)

    def _read(self, line: bytes) -> Iterator[dict[str, Any]]:
        if self._is_json_lines and line.startswith(b'{"'):
            line = b"data:" + line
        if not line.startswith(b"data:"):
            if line.strip() and not line.startswith((b":", b"event:", b"id:", b"retry:")):
                self.other += line + b"\n"
            return

        data = line[5:].strip()
        if data == b"[DONE]":
            self.done = True
        elif data:
            # An event ends when its JSON is whole. One that never is spoils the reply, for part of it is lost.
            self._data += data
            try:
                payload = json.loads(self._data.decode(errors="replace"), strict=False)
            except (ValueError, RecursionError):
                if len(self._data) > max(len(data), 100_000):
                    raise ProviderFault("retry", "the stream has an event that is not JSON", billed=True) from None
                return
            self._data = b""
            if isinstance(payload, dict):
                yield payload
            elif isinstance(payload, list):  # Gemini's errors are in a list
                yield from (each for each in payload if isinstance(each, dict))
