"""One response, read from its bytes into a reply or a fault."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from pytest_spike.core.chat import Reply
from pytest_spike.core.config import Api
from pytest_spike.llm.chat import ChatAssembly
from pytest_spike.llm.faults import ProviderFault, classify, is_error
from pytest_spike.llm.messages import MessagesAssembly
from pytest_spike.llm.stream import Payloads
from pytest_spike.llm.wire import Assembly

_MISSHAPEN = (AttributeError, KeyError, TypeError, ValueError)


def _not_the_format(error: Exception) -> ProviderFault:
    return ProviderFault("retry", f"the reply is not in the wire format ({error!r})", billed=True)


class Reading:
    def __init__(self, api: Api, headers: Mapping[str, str]) -> None:
        self.assembly: Assembly = ChatAssembly() if api == "chat" else MessagesAssembly()
        self.begun = False
        self._headers = headers
        self._payloads = Payloads()
        self._stopped = False

    @property
    def complete(self) -> bool:
        return self._stopped or self._payloads.done

    def feed(self, chunk: bytes) -> None:
        self._take(self._payloads.feed(chunk))

    def close(self) -> Reply:
        """The reply, once the body has ended."""
        try:
            self._take(self._payloads.close())
        except ProviderFault:
            if not self.assembly.finish:
                raise
        if other := self._payloads.other.decode(errors="replace"):
            try:
                self._take([dict(json.loads(other))])
            except (TypeError, ValueError, RecursionError):
                if not self.begun:
                    fault = classify(200, other, self._headers)
                    fault.billed = other.lstrip().startswith("{")  # a reply that was cut off, not an error page
                    raise fault from None
        try:
            return self.assembly.reply()
        except _MISSHAPEN as error:
            raise _not_the_format(error) from None

    def _take(self, payloads: Iterable[dict[str, Any]]) -> None:
        for payload in payloads:
            if is_error(payload):
                fault = classify(200, json.dumps(payload), self._headers)
                fault.billed = self.begun
                raise fault
            try:
                self.assembly.add(payload)
            except _MISSHAPEN as error:
                raise _not_the_format(error) from None
            self.begun |= payload.get("type") != "ping"
            self._stopped |= payload.get("type") == "message_stop"
