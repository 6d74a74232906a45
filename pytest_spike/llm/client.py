"""One streaming request to a model. Retrying is the engine's business, since every attempt goes in the ledger."""

import asyncio
import json
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import httpx

from pytest_spike.core.chat import Prompt, Reply
from pytest_spike.core.config import Limits
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import one_line, redact
from pytest_spike.core.usage import Usage
from pytest_spike.llm import chat, messages
from pytest_spike.llm.faults import ProviderFault, classify
from pytest_spike.llm.profiles import Profile
from pytest_spike.llm.reading import Reading

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.UnsupportedProtocol)


def encode(prompt: Prompt, profile: Profile) -> bytes:
    body = (chat if profile.api == "chat" else messages).body(prompt, profile)
    return json.dumps(body, ensure_ascii=False, default=str).encode(errors="replace")


def _headers(profile: Profile) -> dict[str, str]:
    headers = {"content-type": "application/json", "user-agent": "pytest-spike"}
    if profile.api == "messages":
        headers["anthropic-version"] = profile.anthropic_version
    if profile.key and (profile.auth or {"chat": "bearer"}.get(profile.api)) == "bearer":
        headers["authorization"] = f"Bearer {profile.key}"
    elif profile.key:
        headers["x-api-key"] = profile.key
    return headers


class Client:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._pools: dict[bool, httpx.AsyncClient] = {}

    def _http(self, profile: Profile) -> httpx.AsyncClient:
        if profile.is_local not in self._pools:
            try:
                # A kept connection that the server has closed fails in a way that looks like a billed request.
                self._pools[profile.is_local] = httpx.AsyncClient(
                    timeout=httpx.Timeout(None, connect=15),
                    limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
                    trust_env=not profile.is_local,
                )
            except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
                cure = "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE; a SOCKS proxy needs `pip install socksio`."
                raise Refusal(f"The network settings cannot be used ({type(error).__name__}). {cure}") from None
        return self._pools[profile.is_local]

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    async def get(self, profile: Profile, url: str, seconds: float) -> tuple[int, Any]:
        """An unbilled GET: its status, and its JSON if it has any."""
        try:
            async with asyncio.timeout(seconds):
                response = await self._http(profile).get(url, headers=_headers(profile))
        except (httpx.InvalidURL, UnicodeError) as error:
            raise Refusal(f"The address of {profile.name} is not valid ({error}). Correct it.") from None
        except (httpx.HTTPError, TimeoutError) as error:
            raise ProviderFault("unreachable", str(error) or f"no answer in {seconds:g} s") from None
        try:
            return response.status_code, response.json()
        except ValueError:
            return response.status_code, None

    async def send(
        self, profile: Profile, body: bytes, run_id: str, on_begun: Callable[[], None]
    ) -> tuple[Reply, Usage | None]:
        reading = Reading(profile.api, {})
        try:
            try:
                # One deadline for the whole request: keep-alive comments would reset a read timeout for ever.
                async with asyncio.timeout(self._limits.request_seconds):
                    headers = _headers(profile) | {"x-spike-run-id": quote(run_id)}
                    async with self._http(profile).stream(
                        "POST", profile.url, content=body, headers=headers
                    ) as response:
                        reading = Reading(profile.api, response.headers)
                        await self._read(response, reading, on_begun)
            except _NEVER_SENT as error:
                raise ProviderFault("unreachable", f"cannot connect to {profile.host}: {error!r}") from None
            except (httpx.HTTPError, TimeoutError) as error:
                if not reading.assembly.finish:  # else it is whole and paid for, though its usage may be lost
                    late = f"no whole reply in {self._limits.request_seconds:g} s (limits.request_seconds)"
                    what = late if isinstance(error, TimeoutError) else f"the connection broke: {error!r}"
                    raise ProviderFault("retry", what, billed=True) from None
            streamed, reply = reading.begun, reading.close()
            if not streamed:
                on_begun()
            return reply, reading.assembly.usage
        except ProviderFault as fault:
            fault.usage = reading.assembly.usage
            fault.args = (one_line(redact(str(fault), [profile.key]), 300),)
            raise

    async def _read(self, response: httpx.Response, reading: Reading, on_begun: Callable[[], None]) -> None:
        room, refusal = self._limits.reply_megabytes * 2**20, b""
        async for chunk in response.aiter_bytes():
            if (room := room - len(chunk)) < 0:
                what = f"the reply is over {self._limits.reply_megabytes:g} MB (limits.reply_megabytes)"
                raise ProviderFault("invalid", what, billed=True)
            if not response.is_success:
                if len(refusal := refusal + chunk) > 100_000:
                    break
                continue
            had_begun = reading.begun
            try:
                reading.feed(chunk)
            except ProviderFault:
                if reading.assembly.finish:  # an error after the end takes nothing from the reply
                    return
                raise
            if reading.begun and not had_begun:
                on_begun()
            if reading.complete:
                return
        if not response.is_success:
            raise classify(response.status_code, refusal.decode(errors="replace"), response.headers)
