"""One streaming request to a model. Retrying is the engine's business, since every attempt goes in the ledger."""

import asyncio
import functools
import json
import math
import os
import ssl
from collections.abc import AsyncIterator, Callable
from typing import Any
from urllib.parse import quote

import httpx

from pytest_spike.core.chat import Prompt, Reply
from pytest_spike.core.config import Limits
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import one_line, redact, storable
from pytest_spike.core.usage import Usage
from pytest_spike.llm.faults import ProviderFault, classify
from pytest_spike.llm.profiles import Profile
from pytest_spike.llm.proxies import proxy_for
from pytest_spike.llm.reading import ResponseReader
from pytest_spike.llm.wire import FORMATS

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.UnsupportedProtocol)
_BYTES_IN_A_TOKEN = 4
_LONGEST_ERROR = 100_000  # bytes


def encode(prompt: Prompt, profile: Profile) -> bytes:
    """The body of the request for `prompt`, in the model's wire format."""
    body = FORMATS[profile.api].body(prompt, profile)
    return json.dumps(body, ensure_ascii=False, default=str).encode(errors="replace")


@functools.cache
def _certificates(*settings: str | None) -> ssl.SSLContext:
    """The TLS context.

    It is slow to load, so it is cached by the variables that httpx reads for it.
    """
    return httpx.create_ssl_context()


def _headers(profile: Profile) -> dict[str, str]:
    common = {"content-type": "application/json", "user-agent": "pytest-spike"}
    return common | FORMATS[profile.api].headers(profile)


def _proxy(profile: Profile) -> str | None:
    if profile.is_local:
        return None
    return proxy_for(profile.base_url)


def _longest_stream(profile: Profile) -> float:
    """The bytes after which a reply is ended, where the server would let it pass its cap."""
    if profile.provider.caps_whole_reply:
        return math.inf
    return profile.max_tokens * _BYTES_IN_A_TOKEN


async def _once(body: bytes) -> AsyncIterator[bytes]:
    """Wrap a body as a stream.

    httpx would keep plain bytes in a reference cycle, and so hold on to every turn's whole
    conversation.
    """
    yield body


async def _http_error(response: httpx.Response, provider: str) -> ProviderFault:
    body = b""
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > _LONGEST_ERROR:
            break
    return classify(response.status_code, body.decode(errors="replace"), response.headers, provider)


class Client:
    """Sends requests, and turns every way in which one can fail into a `ProviderFault` with no key in it."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._pools: dict[str, httpx.AsyncClient] = {}

    def _http(self, profile: Profile) -> httpx.AsyncClient:
        if profile.base_url not in self._pools:
            try:
                # A kept connection that the server has closed fails in a way that looks like a billed request.
                self._pools[profile.base_url] = httpx.AsyncClient(
                    timeout=httpx.Timeout(None, connect=15),
                    limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
                    verify=_certificates(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")),
                    proxy=_proxy(profile),
                    trust_env=False,
                )
            except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
                fix = "Check HTTPS_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE."
                raise Refusal(f"The network settings cannot be used ({type(error).__name__}). {fix}") from None
        return self._pools[profile.base_url]

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    async def get(self, profile: Profile, url: str, seconds: float, question: object = None) -> tuple[int, Any]:
        """An unbilled request's status, and its JSON if it has any. With a `question` to send, it is a POST."""
        method = "POST" if question else "GET"
        try:
            async with asyncio.timeout(seconds):
                response = await self._http(profile).request(method, url, json=question, headers=_headers(profile))
        except (httpx.InvalidURL, UnicodeError) as error:
            raise Refusal(f"The address of {profile.name} is not valid ({error}). Correct it.") from None
        except (httpx.HTTPError, OSError) as error:
            raise ProviderFault("unreachable", str(error) or f"no answer in {seconds:g} s") from None

        try:
            return response.status_code, storable(response.json(), profile.secrets)
        except ValueError:
            return response.status_code, None

    async def send(
        self, profile: Profile, body: bytes, run_id: str, on_begun: Callable[[], None]
    ) -> tuple[Reply, Usage | None]:
        """Send one request, and return its reply and usage.

        `on_begun` is called once, when the model is seen to be answering.
        """
        reader = ResponseReader(FORMATS[profile.api].parser(), profile.secrets, profile.provider.name)
        try:
            await self._exchange(profile, body, run_id, reader, on_begun)
            streamed = reader.begun
            reply = reader.close()
        except ProviderFault as fault:
            fault.usage = reader.parser.usage
            fault.text = storable("".join(reader.parser.text), profile.secrets)
            message = redact(str(fault), [profile.key, *profile.secrets])
            fault.args = (one_line(message, 300),)
            raise

        if not streamed:
            on_begun()
        return reply.model_copy(update={"streamed": streamed}), reader.parser.usage

    async def _exchange(
        self, profile: Profile, body: bytes, run_id: str, reader: ResponseReader, on_begun: Callable[[], None]
    ) -> None:
        limits = self._limits
        url = FORMATS[profile.api].url(profile.base_url)
        headers = _headers(profile) | {
            "x-spike-run-id": quote(run_id),
            "content-length": str(len(body)),
            "cache-control": "no-cache, no-store",  # to a gateway's cache of whole replies
        }

        deadline = asyncio.timeout(limits.request_seconds)
        try:
            async with (
                deadline,
                asyncio.timeout(limits.idle_seconds) as silence,
                self._http(profile).stream("POST", url, content=_once(body), headers=headers) as response,
            ):
                if not response.is_success:
                    raise await _http_error(response, profile.provider.name)
                await self._read(response, reader, silence, on_begun, _longest_stream(profile))
        except _NEVER_SENT as error:
            where = profile.host
            if _proxy(profile):
                where += " through the proxy (NO_PROXY leaves a host out)"
            raise ProviderFault("unreachable", f"cannot connect to {where}: {error!r}") from None
        except (httpx.HTTPError, OSError) as error:  # a timeout is an OSError, and so is a TLS error in mid-stream
            if reader.parser.finish:  # it is whole and paid for, though its usage may be lost
                return
            if deadline.expired():
                what = f"no whole reply in {limits.request_seconds:g} s (limits.request_seconds)"
            elif isinstance(error, TimeoutError):
                what = f"the model said nothing for {limits.idle_seconds:g} s (limits.idle_seconds)"
            else:
                what = f"the connection broke: {error!r}"
            raise ProviderFault("retry", what, billed=True) from None

    async def _read(
        self,
        response: httpx.Response,
        reader: ResponseReader,
        silence: asyncio.Timeout,
        on_begun: Callable[[], None],
        longest: float,
    ) -> None:
        limits = self._limits
        loop = asyncio.get_running_loop()
        reader.headers = response.headers
        largest = 0

        async for chunk in response.aiter_bytes():
            had_begun = reader.begun
            try:
                reader.feed(chunk)
            except ProviderFault:
                if reader.parser.finish:  # an error after the end takes nothing from the reply
                    return
                raise

            if reader.size > limits.reply_megabytes * 2**20:
                what = f"the reply is over {limits.reply_megabytes:g} MB (limits.reply_megabytes)"
                raise ProviderFault("oversized", what, billed=True)

            if reader.begun and not had_begun:
                on_begun()
            if reader.complete:
                return
            if reader.parser.written > longest and not reader.parser.finish:
                raise ProviderFault("ran_on", "the reply passed its cap, so the request was ended", billed=True)
            if reader.parser.size > largest:  # keep-alives, pings and empty deltas are no sign of life
                largest = reader.parser.size
                silence.reschedule(loop.time() + limits.idle_seconds)
