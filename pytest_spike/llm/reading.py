"""One response, read from its bytes into a reply or a fault."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from pytest_spike.core.chat import Reply
from pytest_spike.llm.faults import ProviderFault, classify, error_in
from pytest_spike.llm.stream import Payloads
from pytest_spike.llm.wire.base import ReplyParser

_MISSHAPEN = (AttributeError, KeyError, TypeError, ValueError)


def _not_the_format(error: Exception) -> ProviderFault:
    return ProviderFault("retry", f"the reply is not in the wire format ({error!r})", billed=True)


class ResponseReader:
    """Feeds a parser from a body that is a stream of events, one JSON object, or an error."""

    def __init__(self, parser: ReplyParser, secrets: list[str], provider: str = "") -> None:
        self._provider = provider
        self.parser = parser
        self.headers: Mapping[str, str] = {}
        self.begun = False
        self._secrets = secrets
        self._payloads = Payloads(is_json_lines=parser.is_json_lines)

    @property
    def complete(self) -> bool:
        return self.parser.ended or self._payloads.done

    @property
    def size(self) -> int:
        return self.parser.size + self._payloads.held

    def feed(self, chunk: bytes) -> None:
        self._take(self._payloads.feed(chunk))

    def close(self) -> Reply:
        """The reply, once the body has ended."""
        try:
            self._take(self._payloads.close())
        except ProviderFault:
            if not self.parser.finish:
                raise

        if self._payloads.other:
            self._take_whole(self._payloads.other.decode(errors="replace"))
        try:
            return self.parser.reply(self._secrets)
        except _MISSHAPEN as error:
            raise _not_the_format(error) from None

    def _take_whole(self, body: str) -> None:
        """Read a body that is not a stream: one JSON object, or an error page."""
        try:
            self._take([{**json.loads(body)}])
        except (TypeError, ValueError, RecursionError):
            if not self.begun:
                fault = classify(200, body, self.headers, self._provider)
                fault.billed = body.lstrip().startswith("{")  # a reply that was cut off, not an error page
                raise fault from None

    def _take(self, payloads: Iterable[dict[str, Any]]) -> None:
        for payload in payloads:
            reported = error_in(payload)
            if reported:
                fault = classify(200, json.dumps(reported), self.headers, self._provider)
                fault.billed |= self.begun
                raise fault

            try:
                self.parser.add(payload)
            except _MISSHAPEN as error:
                raise _not_the_format(error) from None
            if payload.get("type") != "ping":
                self.begun = True
