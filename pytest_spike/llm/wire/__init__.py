"""The wire formats, by the name that `models.NAME.api` gives."""

from pytest_spike.core.config import Api
from pytest_spike.llm.wire import chat, messages, ollama, responses
from pytest_spike.llm.wire.base import WireFormat

FORMATS: dict[Api, WireFormat] = {"chat": chat, "messages": messages, "responses": responses, "ollama": ollama}
