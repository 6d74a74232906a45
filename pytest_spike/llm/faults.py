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
    "retry", "rate", "overload", "unreachable", "key", "funds", "model", "overflow", "refusal", "invalid", "oversized"
]  # fmt: skip

_MINIMAX_CODES: dict[int, Kind] = {
    1000: "retry", 1001: "retry", 1013: "retry", 1024: "retry", 1002: "rate", 1039: "rate", 2045: "rate",
    1008: "funds", 2056: "funds", 1004: "key", 2049: "key", 1026: "refusal", 1027: "refusal", 2013: "invalid",
}  # fmt: skip
_FIRST_SIGNS: tuple[tuple[Kind, str], ...] = (
    (
        "funds",
        r"insufficient[_ ](user_)?(quota|balance|funds|credit)|billing_error|spend_limit|credit balance"
        r"|额度不足|预扣费|余额不足|额度已用尽|pre_consume_token_quota|token quota is "
        r"not enough|specified (\w+ )?API usage limit",
    ),
    (
        "overflow",
        r"context[_ ](window|length)[_ ]exceed|maximum context length|prompt is too long|exceed_context_size"
        r"|exceeds? (the )?(available )?context",
    ),
    (
        "model",
        r"model_not_found|model not exist|unknown model|\bmodel\b.{0,80}(not found|does not exist)"
        r"|无权(访问|使用)模型|access to (the )?model",
    ),
)
_LATER_SIGNS: tuple[tuple[Kind, str], ...] = (
    ("key", r"authentication_error|invalid_api_key|permission_error|(invalid|incorrect) (x-)?api[- ]key|无效的令牌"),
    ("rate", r"rate[_ ]limit|too many requests"),
    ("overload", r"overload|(server|service) is (too )?busy|负载已饱和"),
    ("retry", r"\bapi_error|server_error"),
    ("refusal", r"content_filter|content_policy|content exists risk"),
)


class ProviderFault(Exception):
    """An attempt that gave no reply. `kind` decides what is done about it."""

    def __init__(self, kind: Kind, message: str, *, billed: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.billed = billed  # whether the provider may charge for the attempt
        self.retry_after = retry_after
        self.usage: Usage | None = None


def is_error(payload: Mapping[str, Any]) -> bool:
    base = payload.get("base_resp")
    failed = isinstance(base, dict) and base.get("status_code") not in (0, "0", None)
    return bool(failed or payload.get("error") or payload.get("type") == "error" or payload.get("object") == "error")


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
    return "invalid" if is_json and 400 <= status < 500 and status not in (408, 409) else "retry"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(name, "").strip()
        if re.fullmatch(r"\d{1,12}(\.\d+)?", value):
            return float(value) * unit
    try:
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except ValueError:
        return None


def classify(status: int, body: str, headers: Mapping[str, str]) -> ProviderFault:
    try:
        payload = json.loads(body)
    except (ValueError, RecursionError):
        payload = None
    is_json = isinstance(payload, dict)
    if is_json:
        error = payload.get("error") or payload.get("base_resp") or payload
        text = json.dumps(error, ensure_ascii=False)
        said = error.get("message") or error.get("status_msg") or text if isinstance(error, dict) else error
    else:
        said = re.sub(r"<(script|style)\b.*?</\1>|<[^>]*>", " ", body[:20_000], flags=re.S)
        text = "" if "<" in body else said  # the words on an HTML page are not the provider's
    code = re.search(r'\((\d{4})\)"|"status_code": "?(\d{4})\b', text)
    kind = (
        next((kind for kind, sign in _FIRST_SIGNS if re.search(sign, text, re.I)), None)
        or _MINIMAX_CODES.get(int(code[1] or code[2]) if code else 0)
        or next((kind for kind, sign in _LATER_SIGNS if re.search(sign, text, re.I)), None)
        or _by_status(status, is_json)
    )
    if kind == "refusal" and not code and status >= 500:  # the filter itself is down
        kind = "retry"
    if kind in ("retry", "overload") and status in (429, 503, 529):
        kind = _by_status(status, is_json)
    # A gateway that gave up waiting may still be charged by the model behind it.
    message = f"HTTP {status}: {one_line(str(said), 2000) or 'no body'}"
    return ProviderFault(kind, message, billed=status in (504, 524), retry_after=_retry_after(headers))
