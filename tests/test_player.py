"""The page in which people play a game: it reaches no network."""

import contextlib
import select
import socket

from playwright.async_api import expect

from pytest_spike.browser import standalone
from pytest_spike.browser.discovery import candidates

CALL = """(() => {
  const peer = new RTCPeerConnection({ iceServers: [{ urls: 'stun:127.0.0.1:UDP' }] });
  peer.createDataChannel('x');
  peer.createOffer().then(offer => peer.setLocalDescription(offer));
})()"""
NESTED = f"<script>{CALL}</script>".replace("\n", " ")
NESTED_IN_A_SCRIPT = NESTED.replace("</", "<\\/")


def script(code):
    return f"<body><script>const add = tag => document.body.appendChild(document.createElement(tag)); {code}</script>"


WAYS_OUT = {
    "requests": script("fetch('TARGET'); new Image().src = 'TARGET'; navigator.sendBeacon('TARGET')"),
    "a socket": script("new WebSocket('SOCKET')"),
    "a worker": script("""new Worker(URL.createObjectURL(new Blob(["fetch('TARGET')"])))"""),
    "tags": '<link rel=stylesheet href="TARGET"><script src="TARGET"></script><img src="TARGET">',
    "WebRTC": script(CALL),
    "a frame in the page": '<iframe src="TARGET"></iframe><object data="TARGET"></object><embed src="TARGET">',
    "a frame from a script": script(
        "add('iframe').src = 'TARGET'; add('div').innerHTML = '<iframe src=TARGET></iframe>'"
    ),
    "a frame that is written": script("document.write('<ifr'); document.write('ame src=TARGET></iframe>')"),
    "a frame in a shadow": '<div><template shadowrootmode=closed><iframe src="TARGET"></iframe></template></div>',
    "WebRTC in a frame of the page": f'<iframe srcdoc="{NESTED}"></iframe>',
    "WebRTC in a frame from a script": script(f'add("iframe").srcdoc = "{NESTED_IN_A_SCRIPT}"'),
    "a hint in the page": '<link rel=preconnect href="TARGET"><link rel=prefetch href="TARGET">',
    "a hint from a script": script("Object.assign(add('link'), { href: 'TARGET', rel: 'prefetch' })"),
    "a refresh": '<meta http-equiv=refresh content="0;url=TARGET">',
    "a form": '<form action="TARGET"></form><script>document.forms[0].submit()</script>',
    "a link": '<a href="TARGET" style="position:fixed;inset:0">x</a><script>document.links[0].click()</script>',
    "an address": script("location.href = 'TARGET'"),
    "leaving": script("location['href'] = 'TARGET'"),
}


class Listeners:
    """A TCP and a UDP port on loopback, of which nobody should hear."""

    def __init__(self, stack):
        self.tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.udp.bind(("127.0.0.1", 0))

    def aimed(self, html):
        host = f"127.0.0.1:{self.tcp.getsockname()[1]}"
        return (
            html.replace("TARGET", f"http://{host}/")
            .replace("SOCKET", f"ws://{host}/")
            .replace("UDP", str(self.udp.getsockname()[1]))
        )

    def were_reached(self):
        return bool(select.select([self.tcp, self.udp], [], [], 0)[0])


async def reached(page, folder, wrap):
    """The ways by which a connection was opened or a packet sent. Each has a tab, so that they share one wait."""
    with contextlib.ExitStack() as stack:
        listeners = {way: Listeners(stack) for way in WAYS_OUT}
        context = await page.context.browser.new_context()
        for number, (way, html) in enumerate(WAYS_OUT.items()):
            (folder / f"{number}.html").write_bytes(wrap(listeners[way].aimed(html).encode()))
            tab = await context.new_page()
            await tab.goto((folder / f"{number}.html").as_uri(), wait_until="commit")
        await page.wait_for_timeout(1500)
        await context.close()
        return {way for way in WAYS_OUT if listeners[way].were_reached()}


async def test_a_played_game_reaches_no_network(page, tmp_path):
    # A full browser opens a connection, and sends nothing on it, when a game on disk tries to leave its page.
    excused = set() if "headless" in candidates("")[0] else {"leaving"}
    assert await reached(page, tmp_path, lambda html: standalone.page({"index.html": html}, "game")) <= excused


async def test_without_the_player_these_ways_out_are_real(page, tmp_path):
    assert await reached(page, tmp_path, lambda html: html) >= {"requests", "WebRTC in a frame of the page", "leaving"}


DONE = "document.body.append('done')"
MODULE = {"lib/a.js": "export const done = () => " + DONE}
ORDINARY = {
    "written markup": script(
        "document.write('<p>do<'); document.write('b>n</b>e</p>'); add('p').innerHTML = eval('1')"
    ),
    "a link that starts it": f'<a href="#" onclick="setTimeout(() => {DONE}, 400)">go</a>',
    "a form": f'<form onsubmit="event.preventDefault(); {DONE}"><button>go</button></form>',
    "an import map": """<script type=importmap>{"imports": {"a": "./lib/a.js", "all/": "./lib/"}}</script>
        <script type=module>import 'all/a.js'; import { done } from 'a'; done()</script>""",
    "imports": "<script type=module>import './lib/a.js?v=2'; (await import(`./lib/${'a'}.js`)).done()</script>",
    "a link to another page": '<a href="lib/next.html">go</a>',
    "a script that turns the page": """<button onclick="window.location.href = 'lib/next.html'">go</button>""",
    "storage over a reload": script(
        f"var name = 'x'; if (localStorage.key(0) && localStorage.level === '2') {DONE};"
        "else { localStorage.setItem('level', 2); location.reload() }"
    ),
    "its own address": script(
        f"history.replaceState(null, '', '#play'); fetch(new URL('lib/a.js', location.href)).then(() => {DONE})"
    ),
}


async def test_what_ordinary_games_do_works_in_the_player(page, tmp_path):
    others = MODULE | {"lib/next.html": "<script type=module>import { done } from './a.js'; done()</script>"}
    for number, (what, html) in enumerate(ORDINARY.items()):
        files = {path: text.encode() for path, text in (others | {"index.html": html}).items()}
        (tmp_path / f"{number}.html").write_bytes(standalone.page(files, "game"))
        await page.goto((tmp_path / f"{number}.html").as_uri())
        game = page.frame_locator("iframe")
        if ">go<" in html:
            await game.get_by_text("go", exact=True).click()
        await expect(game.locator("body"), what).to_contain_text("done", use_inner_text=True)
