"""A loopback HTTP endpoint that streams scripted answers in both wire formats, and keeps its own bill."""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

Event = dict[str, Any]


@dataclass(frozen=True)
class Request:
    """What a client sent, in either wire format."""

    api: str
    run_id: str
    body: dict[str, Any]
    headers: dict[str, str]

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def has_tools(self) -> bool:
        return bool(self.body.get("tools"))

    @property
    def turn(self) -> int:
        return sum(message["role"] == "assistant" for message in self.body.get("messages", ()))

    @property
    def said(self) -> list[str]:
        """The text of each message from the user or a tool."""
        contents = [m["content"] for m in self.body["messages"] if m["role"] in ("user", "tool")]
        texts = []
        for content in contents:
            if isinstance(content, str):
                content = [{"text": content}]
            texts += [str(block.get("text") or block.get("content")) for block in content]
        return texts


@dataclass(frozen=True)
class Answer:
    """What a script says, in neither wire format yet."""

    text: str
    calls: list[tuple[str, dict[str, str]]] = field(default_factory=list)
    reasoning: str = ""


class Charge(NamedTuple):
    """One line of the endpoint's bill, in tokens."""

    request: Request
    input: int  # the cached tokens included
    cached: int
    output: int


def _tokens(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace")) // 4


def _pieces(text: str) -> list[str]:
    return [text[start : start + 400] for start in range(0, len(text), 400)]


def _argument_pieces(arguments: dict[str, str]) -> list[str]:
    return _pieces(json.dumps(arguments, ensure_ascii=False))


def _chat_events(answer: Answer, charge: Charge) -> Iterator[Event]:
    head = {
        "id": "chatcmpl-scripted",
        "object": "chat.completion.chunk",
        "created": 0,
        "model": charge.request.model,
    }
    deltas: list[Event] = [{"role": "assistant", "content": ""}]
    deltas += [{"reasoning_content": piece} for piece in _pieces(answer.reasoning)]
    deltas += [{"content": piece} for piece in _pieces(answer.text)]
    for index, (name, arguments) in enumerate(answer.calls):
        opening = {
            "id": f"call_{charge.request.turn}_{index}",
            "type": "function",
            "function": {"name": name, "arguments": ""},
        }
        parts: list[Event] = [opening]
        parts += [{"function": {"arguments": piece}} for piece in _argument_pieces(arguments)]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]

    for delta in deltas:
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}

    finish_reason = "stop"
    if answer.calls:
        finish_reason = "tool_calls"
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]}

    usage = {
        "prompt_tokens": charge.input,
        "completion_tokens": charge.output,
        "total_tokens": charge.input + charge.output,
        "prompt_tokens_details": {"cached_tokens": charge.cached},
    }
    yield head | {"choices": [], "usage": usage}


def _messages_events(answer: Answer, charge: Charge) -> Iterator[Event]:
    usage = {
        "input_tokens": charge.input - charge.cached,
        "cache_read_input_tokens": charge.cached,
        "output_tokens": 1,
    }
    message: Event = {
        "id": "msg_scripted",
        "type": "message",
        "role": "assistant",
        "model": charge.request.model,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": usage,
    }
    yield {"type": "message_start", "message": message}

    blocks: list[tuple[Event, list[Event]]] = []
    if answer.reasoning:
        thoughts = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(answer.reasoning)]
        signature = {"type": "signature_delta", "signature": "scripted"}
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, [*thoughts, signature]))
    texts = [{"type": "text_delta", "text": piece} for piece in _pieces(answer.text)]
    blocks.append(({"type": "text", "text": ""}, texts))
    for index, (name, arguments) in enumerate(answer.calls):
        call_id = f"toolu_{charge.request.turn}_{index}"
        parts = [{"type": "input_json_delta", "partial_json": piece} for piece in _argument_pieces(arguments)]
        blocks.append(({"type": "tool_use", "id": call_id, "name": name, "input": {}}, parts))

    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}

    stop_reason = "end_turn"
    if answer.calls:
        stop_reason = "tool_use"
    ending = {"stop_reason": stop_reason, "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": charge.output}}
    yield {"type": "message_stop"}


class Handler(BaseHTTPRequestHandler):
    """One connection."""

    server: "Endpoint"

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def begin(self, status: int, media: str, **headers: str) -> None:
        """Send the status and the headers of a response."""
        self.send_response(status)
        for name, value in {"content-type": media, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def emit(self, event: Event) -> None:
        """Send one server-sent event."""
        name = ""
        if "type" in event:
            name = f"event: {event['type']}\n"
        self.wfile.write(f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode())

    def do_GET(self) -> None:
        self.begin(200, "application/json")
        self.wfile.write(b'{"object": "list", "data": []}')

    def do_POST(self) -> None:
        with contextlib.suppress(ConnectionError, json.JSONDecodeError, UnicodeDecodeError):  # the client was killed
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            headers = {name.lower(): value for name, value in self.headers.items()}
            run_id = unquote(headers.get("x-spike-run-id", ""))
            api = "chat"
            if self.path.partition("?")[0].endswith("/messages"):
                api = "messages"
            self.server.respond(self, Request(api, run_id, body, headers))


class Endpoint(ThreadingHTTPServer):
    """Serves `script` on a free port, for as long as it is entered."""

    request_queue_size = 256

    def __init__(self, script: Callable[[Request], Answer], latency: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.latency = latency  # seconds a reply
        self.bill: list[Charge] = []
        self.url = f"http://127.0.0.1:{self.server_address[1]}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def events(self, request: Request) -> list[Event]:
        """Charge for an answer, and return its stream. All but the latest turn of a conversation counts as cached."""
        answer = self.script(request)
        messages = request.body["messages"]
        replies = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
        history = messages[: max(replies, default=0)]
        cached = 0
        if history:
            cached = _tokens(history)

        charge = Charge(request, _tokens(request.body), cached, _tokens(vars(answer)))
        self.bill.append(charge)
        if request.api == "chat":
            return list(_chat_events(answer, charge))
        return list(_messages_events(answer, charge))

    def respond(self, handler: Handler, request: Request) -> None:
        first, *rest = self.events(request)
        handler.begin(200, "text/event-stream")
        handler.emit(first)
        time.sleep(self.latency)
        for event in rest:
            handler.emit(event)
        if request.api == "chat":
            handler.wfile.write(b"data: [DONE]\n\n")
