"""One attempt at a request, as the ledger sees it: a row before it is sent, and a row when it has ended."""

import time
import uuid

from pytest_spike.asking import prices
from pytest_spike.core.chat import Reply
from pytest_spike.core.errors import InfraFault
from pytest_spike.core.usage import Usage
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.profiles import Profile
from pytest_spike.store.rows import Purpose, ReplyRow, RequestRow
from pytest_spike.store.store import Ledger


class Attempt:
    """Writes one attempt's rows in the ledger.

    `billed` is whether the provider may have charged for it. If so and no usage came, its worst
    case stands.
    """

    def __init__(
        self, ledger: Ledger, run_id: str, profile: Profile, purpose: Purpose, key: str, usd_cny: float
    ) -> None:
        self._ledger = ledger
        self._profile = profile
        self._key = key
        self._usd_cny = usd_cny
        self._row = RequestRow(id=uuid.uuid4().hex, run_id=run_id, model=profile.name, purpose=purpose, worst_yuan=0)
        self._started = time.monotonic()

    def open(self, worst: float, tag: str) -> None:
        """Reserve the request's worst case in the ledger, before it is sent."""
        self._row.tag = tag
        self._row.worst_yuan = worst
        try:
            self._ledger.append(self._row)
        except InfraFault:
            self.failed("not sent, since the ledger could not be written", None, billed=False)
            raise

    def answered(self, reply: Reply, usage: Usage | None, *, billed: bool) -> Reply:
        row = self._ending(usage, billed, reply)
        row.reply = reply.model_copy(update={"id": row.id})
        self._ledger.append(row)
        return row.reply

    def failed(self, error: str, usage: Usage | None, *, billed: bool) -> None:
        row = self._ending(usage, billed)
        row.error = error
        self._ledger.append(row)

    def set_aside(self, reply: Reply, usage: Usage | None, fault: ProviderFault) -> None:
        """Keep a whole reply that must not count."""
        row = self._ending(usage, True, reply)
        row.error = str(fault)
        row.set_aside = reply
        row.is_misnamed = fault.kind == "other_model"
        self._ledger.append(row)

    def _ending(self, usage: Usage | None, billed: bool, reply: Reply | None = None) -> ReplyRow:
        charge = prices.charge(prices.tariff_for(reply, self._profile, self._usd_cny), usage, self._usd_cny)
        uncertain_yuan: float = 0
        if billed and not usage:
            uncertain_yuan = self._row.worst_yuan

        return ReplyRow(
            **self._row.model_dump(include={"id", "run_id", "model", "purpose"}),
            key=self._key,
            seconds=round(time.monotonic() - self._started, 3),
            usage=usage,
            cost_yuan=charge.yuan,
            price_source=charge.source,
            uncertain_yuan=uncertain_yuan,
        )
