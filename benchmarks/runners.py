"""Synthetic generators that do next to nothing, so that what is measured is the harness."""

import asyncio
import os

ACCEPT = {"last_verdict": {"decision": "accept", "layerResults": {"L1": {"passed": True}}}}
WAIT_SECONDS = 1.0


async def fetch():
    reader, writer = await asyncio.open_connection("127.0.0.1", int(os.environ["BENCH_PORT"]))
    writer.write(b"GET / HTTP/1.0\r\n\r\n")
    answer = await reader.read()
    writer.close()
    return answer.decode()


async def one_request(*, game_id, brief, model, cfg):
    assert "200" in await fetch()
    return ACCEPT


async def only_wait(*, game_id, brief, model, cfg):
    await asyncio.sleep(WAIT_SECONDS)
    return ACCEPT
