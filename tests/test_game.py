"""`Game`, through the `spike_game` fixture, in a real Chromium."""

# ruff: noqa: E501  (pages)

import pytest

from pytest_spike import Template
from pytest_spike.browser.faults import Misuse
from tests.support import lay

PAGE = """<!doctype html><meta charset=utf-8><body style="margin: 0; font: 18px sans-serif">
<button id=go onclick="clicks.push(event.isTrusted); alert('hi'); localStorage.n = 7">Go</button>
<script>
let frames = 0, held = 0, down = false; const clicks = [], first = Math.random();
onkeydown = event => { down = event.key === 'ArrowRight'; }; onkeyup = () => { down = false; };
(function loop() { frames++; held += down; requestAnimationFrame(loop); })();
setTimeout(() => nope(), 3000);
</script>"""

WORDS = """<!doctype html><meta charset=utf-8>
<style>body { margin: 0; font: 16px sans-serif } p { margin: 6px } #css::after { content: "Gold 120" }</style>
<p>Score: <b>1,2</b>50. 得分</p><p id=css></p><p style="text-transform: uppercase; letter-spacing: 3px">level two</p>
<p style="color: white">same colour</p><p style="opacity: 0">clear</p><p hidden>hidden</p>
<p style="position: relative">covered<i style="position: absolute; inset: 0; background: navy"></i></p>
<p style="width: 80px; rotate: -6deg; scale: 1.3; margin: 20px">tilted 45</p><p><input type=button value="Start now"></p>
<svg width=200 height=30 viewBox="0 0 100 15"><text y=12 font-size=9>drawn 77</text></svg><div id=host></div>
<canvas width=400 height=200 style="width: 200px; border: 3px solid"></canvas>
<script>
host.attachShadow({ mode: 'closed' }).innerHTML = '<p>shadow 9</p>';
const pen = document.querySelector('canvas').getContext('2d'), sprite = new OffscreenCanvas(200, 50);
Object.assign(sprite.getContext('2d'), { font: '30px serif' }).fillText('copied 3', 0, 35);
let lives = 30;
setInterval(() => {
  pen.clearRect(0, 0, 400, 200);
  Object.assign(pen, { font: 'bold 32px sans-serif', lineWidth: 6, fillStyle: 'white', textBaseline: 'top' });
  for (const draw of ['strokeText', 'fillText']) pen[draw](`Lives ${--lives >> 1}`, 10, 10);
  pen.drawImage(sprite, 10, 100);
}, 100);
</script>"""

FANCY_WORDS = """<!doctype html><meta charset=utf-8>
<style>body { margin: 0; font: 16px sans-serif } p { margin: 10px } canvas { display: block }
#wraps { width: 50px } #wraps::after { content: "Honey Tea 120" }
#turned { height: 40px } #turned::after { content: "Sale 15"; position: absolute; rotate: -6deg }</style>
<p style="font: bold 30px sans-serif; -webkit-text-stroke: 1px black; color: transparent">Hollow 1</p>
<p><span style="transform: scale(2)">Inline 2</span></p><p id=wraps></p><p id=turned></p>
<canvas id=small width=200 height=16 style="width: 400px; image-rendering: pixelated"></canvas><canvas id=plain></canvas>
<script>
Object.assign(small.getContext('2d'), { font: '10px sans-serif' }).fillText('Pixels 120', 5, 12);
const pen = Object.assign(plain.getContext('2d'), { font: '16px monospace' }), sprite = new OffscreenCanvas(200, 24);
Object.assign(sprite.getContext('2d'), { font: '16px serif' }).fillText('Bitmap 4', 0, 18);
createImageBitmap(sprite).then(bitmap => pen.drawImage(bitmap, 10, 30));
[...'YOU WIN'].forEach((letter, at) => pen.fillText(letter, 10 + 10 * at, 110 + 14 * Math.sin(at / 1.5)));
</script>"""

WEBGL = """<!doctype html><body style="margin: 0"><canvas width=960 height=640></canvas><script>
const gl = document.querySelector('canvas').getContext('webgl');
(function loop(now) { gl.clearColor(now > 1000, 0, 1, 1); gl.clear(gl.COLOR_BUFFER_BIT); requestAnimationFrame(loop); })(0);
</script>"""


@pytest.fixture
def open_page(spike_game, tmp_path):
    return lambda page, **options: spike_game(lay({"index.html": page.encode()}, tmp_path), **options)


async def test_keys_time_mouse_dialogs_errors_and_storage(open_page):
    game = await open_page(PAGE)
    await game.press("ArrowRight", seconds=1)
    for _ in range(100):
        await game.advance(0.01)
    assert await game.evaluate("({frames, held})") == {"frames": 121, "held": 60}
    await game.click("text=Go")
    await game.click(10, 10)
    await game.advance(2)
    assert await game.evaluate("() => clicks") == [True, True] and game.dialogs == ["hi", "hi"]
    assert len(game.errors) == 1 and "nope is not defined" in game.errors[0]
    first = await game.evaluate("first")
    await game.reload()
    assert await game.evaluate("[localStorage.n, frames]") == ["7", 1]
    await game.reset()
    assert await game.evaluate("[localStorage.n, first]") == [None, first] and not game.errors

    for step in (lambda: game.evaluate("missing"), lambda: game.click("#missing")):
        with pytest.raises(AssertionError, match="missing"):
            await step()
    for step in (lambda: game.evaluate("1 +"), lambda: game.press("Right"), lambda: game.advance(-1)):
        with pytest.raises(Misuse):
            await step()


async def test_text_is_what_a_player_can_read(open_page):
    game = await open_page(WORDS)
    await game.advance(1.05)
    expected = ["Score: 1,250. 得分", "Gold 120", "LEVEL TWO", "tilted 45", "Start now", "drawn 77", "shadow 9"]
    assert (await game.text()).splitlines() == [*expected, "Lives 5", "copied 3"]
    assert await game.text((0, 0, 960, 30)) == expected[0]


async def test_text_is_read_in_outline_wrapped_enlarged_and_on_a_wave(open_page):
    game = await open_page(FANCY_WORDS)
    await game.advance(0.2)
    in_the_page = ["Hollow 1", "Inline 2", "Honey", "Tea", "120", "Sale 15"]
    assert (await game.text()).splitlines() == [*in_the_page, "Pixels 120", "Bitmap 4", "YOU WIN"]


async def test_webgl_follows_the_clock_in_a_window_of_the_templates(open_page):
    game = await open_page(WEBGL, template=Template("small", base="any-game", window=(300, 200)))
    before = await game.screenshot()
    await game.advance(2)
    assert before.size == (300, 200) and before.getpixel((9, 9)) == (0, 0, 255)
    assert (await game.screenshot()).getpixel((9, 9)) == (255, 0, 255)
