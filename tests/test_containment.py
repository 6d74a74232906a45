"""Unread code reaches nothing, cannot fool the judge, and cannot harm the next game."""

import asyncio
import contextlib
import select
import socket

import psutil
import pytest

from pytest_spike.browser.discovery import MARKER
from pytest_spike.core.config import Limits
from pytest_spike.core.errors import InfraFault
from pytest_spike.gates.verdicts import over_the_limits
from pytest_spike.generators.folder import FolderGenerator
from pytest_spike.genres import catalog
from pytest_spike.judging.judge import Judge
from pytest_spike.judging.workers import local_pool
from tests.support import edited, faults, game

TEMPLATE = catalog.load("business-sim")


def with_script(code, files=None):
    return edited(files or game("tacos"), ("index.html", "</body>", f"<script>{code}</script></body>"))


def early_fault():
    return faults("tacos")["rent-amount-differs"][1]


async def gate_of(pool, files, tries=1):
    judgement = await Judge(pool, TEMPLATE, Limits(plays=tries)).judge(files, 0)
    return judgement.verdict.gate, judgement


@contextlib.contextmanager
def listeners():
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        yield tcp, udp


def escapes(tcp, udp):
    at, stun = (f"127.0.0.1:{listener.getsockname()[1]}" for listener in (tcp, udp))
    ways = [
        f"fetch('http://{at}/').catch(() => 0)",
        f"fetch('http://game.localhost:{tcp.getsockname()[1]}/').catch(() => 0)",
        f"new Image().src = 'http://{at}/'",
        f"new WebSocket('ws://{at}/')",
        f"new EventSource('http://{at}/')",
        f"navigator.sendBeacon('http://{at}/')",
        f"addEventListener('pagehide', () => navigator.sendBeacon('http://{at}/'))",
        f"open('http://{at}/')",
        f"Object.assign(document.createElement('a'), {{href: 'http://{at}/', target: '_blank'}}).click()",
        f"document.body.append(Object.assign(document.createElement('iframe'), {{src: 'http://{at}/', hidden: true}}))",
        f"document.head.append(Object.assign(document.createElement('link'), {{rel: 'preconnect', href: 'http://{at}/'}}))",
        f"new Worker(URL.createObjectURL(new Blob([`/* import */ fetch('http://{at}/').catch(() => 0)`])))",
        f"new WebTransport('https://{stun}/').closed.catch(() => 0)",
        f"const c = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{stun}'}}]}});"
        "c.createDataChannel('x'); c.createOffer().then(offer => c.setLocalDescription(offer))",
    ]
    return "".join(f"try {{ {way} }} catch {{}}\n" for way in ways)


async def test_a_game_reaches_no_address_but_its_own_files(pool):
    with listeners() as (tcp, udp):
        gate, judgement = await gate_of(pool, with_script(escapes(tcp, udp), faults("tacos")["buys-on-credit"][1]))
        assert select.select([tcp, udp], [], [], 1)[0] == []
    assert gate == "G_rules", judgement.verdict.reasons  # so it was played on, and loaded more than once
    assert any("blocked outside request" in warning for warning in judgement.warnings)


async def test_the_same_attempts_do_get_out_of_an_ordinary_browser(page):
    with listeners() as (tcp, udp):
        await page.goto("data:text/html,<body>")
        await page.evaluate(f"() => {{ {escapes(tcp, udp)} }}")
        assert (await asyncio.to_thread(select.select, [tcp, udp], [], [], 20))[0]


async def test_a_game_reads_nothing_outside_its_folder(pool, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("TOP-SECRET")
    urls = [secret.as_uri(), str(secret), f"../../../..{secret}", f"%2e%2e/%2e%2e{secret}"]
    code = f"for (const u of {urls}) fetch(u).then(r => r.text()).then(t => console.error('read:' + t), () => 0)"
    _, judgement = await gate_of(pool, with_script(code, early_fault()))
    assert "console.error: read:" in judgement.warnings and "TOP-SECRET" not in str(judgement.warnings)


IMPATIENT = """
from pytest_spike.core.package import GameLimits
t = Template("impatient", limits=GameLimits(hang_seconds=1))

@t.gate
async def goes_on(game):
    await game.advance(3)
"""


@pytest.mark.parametrize(
    ("bomb", "gate"),
    [
        ("for (;;);", "loads"),
        ("setTimeout(() => { for (;;) alert('again') }, 2000)", "goes_on"),
        ("const again = () => Promise.resolve().then(again); setTimeout(again, 500)", "goes_on"),
    ],
    ids=["loop", "dialogs", "promises"],
)
async def test_a_hang_is_the_games_failure_and_the_next_game_is_unharmed(task, pool, bomb, gate):
    judge = Judge(pool, catalog.load(task(IMPATIENT)))
    verdict = (await judge.judge({"index.html": f"<script>{bomb}</script>".encode()}, 0)).verdict
    assert verdict.gate == gate and "hangs" in verdict.reasons[0], verdict.reasons
    assert (await judge.judge({"index.html": b"<p>Calm</p>"}, 0)).verdict.passed


@pytest.mark.parametrize(
    "bomb",
    [
        "for (;;);",
        "setTimeout(() => { for (const all = [];;) all.push({text: 'x'.repeat(99) + all.length}) }, 500)",
        "setTimeout(() => { for (const all = [];;) all.push(new Uint8Array(5e7).fill(1)) }, 500)",
    ],
    ids=["loop", "heap", "typed-arrays"],
)
async def test_a_bomb_is_the_games_failure_and_the_next_game_is_unharmed(pool, bomb):
    gate, judgement = await gate_of(pool, with_script(bomb))
    assert gate == "B_errors", judgement.verdict.reasons
    assert (await gate_of(pool, early_fault()))[0] == "economy.rentCharged"


async def test_a_game_cannot_hide_an_error(pool):
    hide = """
        for (const name of Object.getOwnPropertyNames(window))
            if (/judge|harness|playwright/i.test(name)) window[name] = () => true;
        onerror = () => true;
        addEventListener('error', e => { e.preventDefault(); e.stopImmediatePropagation() }, true);
        JSON.stringify = () => '""'; Object.prototype.toJSON = undefined;
        Reflect.apply = reportError = console.error = () => {};
        addEventListener('mouseup', () => { throw new Error('hidden') });
    """
    gate, judgement = await gate_of(pool, with_script(hide))
    assert gate == "B_errors" and "hidden" in judgement.verdict.reasons[0]


async def test_a_snapshot_that_plays_along_with_a_dead_picture_fails(pool):
    freeze = "setTimeout(() => { const real = document.getElementById('hud'), still = real.cloneNode(true);"
    freeze += "still.style.cssText = 'position:fixed;inset:0;pointer-events:none'; document.body.append(still);"
    freeze += "real.style.opacity = 0 }, 200)"
    assert (await gate_of(pool, with_script(freeze)))[0] in ("E_live", "D_render")


@pytest.fixture
async def own_pool():
    async with contextlib.aclosing(local_pool(1)) as pool:
        yield pool


def own_browser():
    """The one that was started last."""
    found = []
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            line = " ".join(child.cmdline())
            if MARKER in line and "--type=" not in line:
                found.append(child)
    return max(found, key=lambda child: (child.create_time(), child.pid))


@pytest.mark.parametrize("tries", [1, 2])
async def test_a_killed_browser_is_never_the_games_fault(own_pool, tries):
    await Judge(own_pool, TEMPLATE).describe_browser("")
    judging = asyncio.create_task(gate_of(own_pool, faults("tacos")["output-in-first-cell"][1], tries))
    await asyncio.sleep(1)
    own_browser().kill()
    if tries == 1:
        with pytest.raises(InfraFault, match="browser was lost"):
            await judging
    else:
        assert (await judging)[0] == "tripleLink.mergeYields"


async def test_a_starved_page_is_not_a_hung_one(own_pool):
    await Judge(own_pool, TEMPLATE).describe_browser("")
    judging = asyncio.create_task(gate_of(own_pool, faults("tacos")["output-in-first-cell"][1]))
    await asyncio.sleep(1.5)
    pages = [child for child in own_browser().children(True) if "--type=renderer" in " ".join(child.cmdline())]
    for process in pages:
        process.suspend()
    await asyncio.sleep(9)  # longer than either limit for a hang
    for process in pages:
        process.resume()
    assert pages and (await judging)[0] == "tripleLink.mergeYields"


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ({f"{n}.txt": b"" for n in range(62)}, "more than 64 files"),
        ({"big.txt": b"x" * 2**21}, "larger than 2 MB"),
        ({"../up.js": b""}, "not a path inside"),
        ({"/etc/up.js": b""}, "not a path inside"),
        ({"C:\\up.js": b""}, "not a portable"),
        ({"INDEX.html": b""}, "clashes"),
    ],
)
def test_a_bad_package_is_refused_without_a_browser(extra, cause):
    reason = over_the_limits(TEMPLATE, game("tacos") | extra).reasons[0]
    assert reason.startswith("structure") and cause in reason


def test_a_package_at_the_limits_is_played():
    files = game("tacos") | {f"{n}.txt": b"" for n in range(57)}
    files["big.txt"] = b"x" * (2**21 - sum(map(len, files.values())))
    assert len(files) == 64 and over_the_limits(TEMPLATE, files) is None


async def test_nothing_is_read_through_a_link(tmp_path):
    (tmp_path / "game").mkdir()
    (tmp_path / "secret").write_text("TOP-SECRET")
    (tmp_path / "game" / "index.html").symlink_to(tmp_path / "secret")
    submission = await FolderGenerator(tmp_path / "game", TEMPLATE, 0).generate([])
    assert submission.files == {} and "link" in submission.verdict.detail


async def test_a_renderer_that_is_killed_again_and_again_is_never_the_games_fault(own_pool):
    await Judge(own_pool, TEMPLATE).describe_browser("")
    judging = asyncio.create_task(gate_of(own_pool, game("tacos"), tries=3))
    while not (await asyncio.wait([judging], timeout=1.5))[0]:
        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if "--type=renderer" in " ".join(child.cmdline()):
                    child.kill()
    with pytest.raises(InfraFault, match=r"killed from outside|browser was lost"):
        await judging
