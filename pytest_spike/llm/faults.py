"""What a provider's failure means. The body decides before the status, since statuses mislead."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from pytest_spike.core.text import one_line
from pytest_spike.core.usage import Usage

Kind = Literal[
    "retry", "rate", "overload", "unreachable", "key", "funds", "quota", "model", "invalid", "oversized",
    "overflow", "refusal", "repetition", "no_tools", "signature", "window", "other_model",
    "malformed", "ran_on", "too_large", "routing",
]  # fmt: skip

_MINIMAX_CODES: dict[int, Kind] = {
    1000: "retry", 1001: "retry", 1013: "retry", 1024: "retry", 1002: "rate", 1039: "rate", 2045: "rate",
    1008: "funds", 2056: "funds", 1004: "key", 2049: "key", 1026: "refusal", 1027: "refusal", 2013: "invalid",
}  # fmt: skip
_ZHIPU_CODES: dict[str, Kind] = {
    "1113": "funds", "1211": "model", "1261": "overflow", "1301": "refusal", "1302": "rate", "1303": "rate",
    "1305": "overload", "1312": "overload", "1304": "quota", "1308": "quota", "1309": "funds", "1310": "quota",
    "1311": "model", "1314": "funds", "1315": "key", **dict.fromkeys(map(str, range(1316, 1322)), "quota"),
}  # fmt: skip
# Ollama passes on the error of whichever parser read the model's call.
_OLLAMA_MALFORMED = r"failed to parse (?!grammar|model|template)|XML syntax error"
_NOT_JSON = r'^"(invalid character|unexpected end of JSON)'  # before any reply, it is its backend's answer that is not
_FIRST_SIGNS: tuple[tuple[Kind, str], ...] = (
    (  # first, since such an error may quote the model
        "malformed",
        r"tool_use_failed|output_parse_failed|error parsing tool call|failed to parse (tool call|input at pos)"
        r"|model produced output that does not match",
    ),
    ("too_large", r"request too large.{0,200}(per min|TPM)"),
    ("rate", r"openrouter_in_flight_budget"),
    ("quota", r'"quotaId": "[^"]*PerDay'),
    (
        "funds",
        r"insufficient[_ ](user_)?(quota|balance|funds|credit)|billing_error|spend_limit|credit balance"
        r"|额度不足|预扣费|余额不足|额度已用尽|pre_consume_token_quota|token quota is not enough"
        r"|specified (\w+ )?API usage limit|Arrearage|exceeded_current_quota_error|FreeTierOnly|free allocated quota"
        r"|used all available credits|spending.limit|have any credits|run out of credits",
    ),
    (
        "overflow",
        r"context[_ ](window|length)[_ ]exceed|maximum context length|prompt is too long|exceed_context_size"
        r"|exceeds? (the )?(available )?context|range of input length|prompt exceeds max length|max_model_len"
        r"|exceeded model token limit|input token count.{0,40}exceeds|maximum prompt length"
        r"|longer than the context length",
    ),
    ("no_tools", r"enable-auto-tool-choice|tool-call-parser|--jinja|does not support tools|support tool use"),
    ("signature", r"thought_signature|invalid .?signature|reasoning_content.{0,60}(missing|passed back)"),
    ("routing", r"no endpoints found|no allowed providers"),
    ("repetition", r"token repeat limit"),
    (
        "model",
        r"model_not_found|model not exist|unknown model|\bmodel\b.{0,80}(not found|does not exist)|not a valid model"
        r"|invalid_model|无权(访问|使用)模型|access to (the )?model",
    ),
)
_LATER_SIGNS: tuple[tuple[Kind, str], ...] = (
    (
        "refusal",
        r"flagged_input|prompt was flagged|flagged as potentially"
        r"|limited access to this content|requires moderation|data_?inspection_?failed",
    ),
    (
        "key",
        r"authentication_error|invalid_api_key|permission_error|(invalid|incorrect) (x-)?api[- ]key|API_KEY_INVALID"
        r"|api key not valid|无效的令牌",
    ),
    ("rate", r"rate[_ ]limit|too many requests"),
    ("overload", r"overload|(server|service) is (too )?busy|负载已饱和"),
    ("retry", r"\bapi_error|server_error"),
    ("refusal", r"content_filter|content_policy|content exists risk"),
)
_WINDOW = re.compile(
    r'"n_ctx": (\d+)|(?:context length is|context size \(|max_model_len\D{0,20}|tokens > )(?: only)? ?(\d+)', re.I
)


class ProviderFault(Exception):
    """An attempt that gave no reply. `kind` decides what is done about it."""

    def __init__(self, kind: Kind, message: str, *, billed: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.billed = billed  # whether the provider may charge for the attempt
        self.retry_after = retry_after
        self.usage: Usage | None = None
        self.text = ""  # of the reply so far
        self.window: int | None = None  # the server's, if an overflow names it


def error_in(payload: dict[str, Any]) -> dict[str, Any] | None:
    """The part of a payload that reports a failure, if one does."""
    base = payload.get("base_resp")
    failed = isinstance(base, dict) and base.get("status_code") not in (0, "0", None)
    if failed or payload.get("error") or "error" in (payload.get("type"), payload.get("object")):
        return payload

    choices = payload.get("choices")
    inner = payload.get("response")
    if isinstance(choices, list) and choices:
        inner = choices[0]
    if isinstance(inner, dict) and inner.get("error"):
        return {"error": inner["error"]}
    return None


def _by_status(status: int, is_json: bool) -> Kind:
    if status == 429:
        return "rate"
    if status in (503, 529):
        return "overload"
    if status == 402:
        return "funds"
    if status == 401 or (status == 403 and is_json):  # an HTML 403 is a firewall's
        return "key"
    if status in (404, 405) or 300 <= status < 400:
        return "model"
    if is_json and 400 <= status < 500 and status not in (408, 409):
        return "invalid"
    return "retry"


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    """The seconds that the provider asks us to wait, if it says."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(name, "").strip()
        if re.fullmatch(r"\d{1,12}(\.\d+)?", value):
            return float(value) * unit

    in_body = re.search(r'"retryDelay": "(\d{1,12}(\.\d+)?)s"', text)  # Gemini's
    if in_body:
        return float(in_body[1])

    try:
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except ValueError:
        return None


def _first_sign(signs: tuple[tuple[Kind, str], ...], text: str) -> Kind | None:
    for kind, sign in signs:
        if re.search(sign, text, re.I):
            return kind
    return None


def _kind(status: int, text: str, code: object, provider: str, is_json: bool) -> Kind:
    is_qwen = provider == "qwen" or re.search(r"aliyun|alibabacloud|allocated quota", text, re.I)
    if is_qwen and status == 429 and "free" not in text.lower():  # its "insufficient_quota" is tokens a minute
        return "rate"

    is_unparsed = re.search(_OLLAMA_MALFORMED, text) or (status == 200 and re.search(_NOT_JSON, text))
    if provider == "ollama" and status in (200, 500) and is_unparsed:
        return "malformed"

    minimax = re.search(r'\((\d{4})\)"|"status_code": "?(\d{4})\b', text)
    minimax_code = 0
    if minimax:
        minimax_code = int(minimax[1] or minimax[2])
    kind = (
        _first_sign(_FIRST_SIGNS, text)
        or _ZHIPU_CODES.get(str(code))
        or _MINIMAX_CODES.get(minimax_code)
        or _first_sign(_LATER_SIGNS, text)
        or _by_status(status, is_json)
    )

    if kind == "refusal" and not minimax and status >= 500:  # the filter itself is down
        kind = "retry"
    if kind in ("retry", "overload") and status in (429, 503, 529):
        return _by_status(status, is_json)
    return kind


def classify(status: int, body: str, headers: Mapping[str, str], provider: str = "") -> ProviderFault:
    """Turn an error response into the fault that it stands for."""
    try:
        payload = json.loads(body)
    except (ValueError, RecursionError):
        payload = None
    if isinstance(payload, list) and payload:  # Gemini's
        payload = payload[0]

    code = None
    if isinstance(payload, dict):
        error = payload.get("error") or payload.get("base_resp") or payload
        said = error
        if isinstance(error, dict):
            code = error.get("code")
            error.pop("failed_generation", None)  # Groq quotes the model, whose words are no sign of anything
        text = json.dumps(error, ensure_ascii=False)
        if isinstance(error, dict):
            said = error.get("message") or error.get("status_msg") or text
    else:
        said = re.sub(r"<(script|style)\b.*?</\1>|<[^>]*>", " ", body[:20_000], flags=re.S)
        text = said
        if "<" in body:  # the words on an HTML page are not the provider's
            text = ""

    if status == 200 and isinstance(code, int) and 400 <= code < 600:  # the true status, of an error in a stream
        status = code
    fault = ProviderFault(
        _kind(status, text, code, provider, isinstance(payload, dict)),
        f"HTTP {status}: {one_line(str(said), 2000) or 'no body'}",
        billed=status in (504, 524),  # a gateway that gave up waiting may still be charged by the model behind it
        retry_after=_retry_after(headers, text),
    )

    if fault.kind == "malformed":  # the model has written it, so it may be charged for
        fault.billed = True
    if fault.kind == "overflow":
        window = _WINDOW.search(text)
        if window:
            fault.window = int(window[1] or window[2])
    return fault
