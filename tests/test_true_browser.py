"""Small pages, run on the judge's virtual clock and in plain Chromium. Both must see the same.

Each page sets `seen` to what it has found out. That does not depend on how busy the machine is.
"""

import base64
import io
import wave

import pytest

from tests.support import lay


def silence(seconds):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(b"\x80" * int(8000 * seconds))
    return f"data:audio/wav;base64,{base64.b64encode(file.getvalue()).decode()}"


HELPERS = """
const frame = () => new Promise(requestAnimationFrame), sleep = ms => new Promise(done => setTimeout(done, ms));
const event = (target, type) => new Promise(done => target.addEventListener(type, done, { once: true }));
const worker = code => new Worker(URL.createObjectURL(new Blob([code])));
const since = start => performance.now() - start;
"""
PAGES = {
    "a CSS animation moves in every frame": """
        box.style.animation = 'slide 100s linear';
        await sleep(100); await frame();
        const places = new Set();
        for (let frames = 0; frames < 8; frames++) { await frame(); places.add(box.getBoundingClientRect().left); }
        return places.size;""",
    "so does a transition's computed style": """
        await frame();
        Object.assign(box.style, { transition: 'left 100s linear', left: '9000px' });
        await sleep(100); await frame();
        const places = new Set();
        for (let frames = 0; frames < 8; frames++) { await frame(); places.add(getComputedStyle(box).left); }
        return places.size;""",
    "a message does not wait for later frames": """
        const { port1, port2 } = new MessageChannel();
        port1.start();
        let frames = 0;
        (function count() { frames++; requestAnimationFrame(count); })();
        for (let turn = 0; turn < 20; turn++) { port2.postMessage(0); await event(port1, 'message'); }
        return frames < 22;""",
    "a message is a copy": """
        const { port1, port2 } = new MessageChannel(), sent = { board: [1] };
        port1.start(); port2.postMessage(sent); sent.board.push(2);
        return (await event(port1, 'message')).data;""",
    "an idle callback has time, which runs out": """
        let deadline;
        do deadline = await new Promise(done => requestIdleCallback(done)); while (deadline.timeRemaining() <= 1);
        let work = 0;
        while (deadline.timeRemaining() > 0) work++;
        return [work > 0, deadline.didTimeout];""",
    "a tone ends when it is told to": """
        const sound = new AudioContext(), tone = sound.createOscillator();
        await sound.resume();
        const start = sound.currentTime;
        tone.connect(sound.destination); tone.start(); tone.stop(start + 0.5);
        await event(tone, 'ended');
        return sound.currentTime - start >= 0.49;""",
    "a suspended sound's clock stands still": """
        const sound = new AudioContext();
        await sound.resume(); await sleep(100); await sound.suspend(); await sleep(100);
        const before = sound.currentTime;
        await sleep(300);
        return [sound.state, sound.currentTime - before];""",
    "an audio element ends": f"""
        const sound = new Audio('{silence(0.5)}'), start = performance.now();
        await sound.play(); await event(sound, 'ended');
        return [sound.ended, sound.duration, since(start) > 400];""",
    "a signal times out between two timers": """
        const order = [], signal = AbortSignal.timeout(500);
        signal.onabort = () => order.push(signal.reason.name);
        await sleep(100); order.push('early'); await sleep(900); order.push('late');
        return order;""",
    "a worker edits its own copy": """
        const board = [1], helper = worker('onmessage = e => { e.data.push(2); postMessage(e.data); }');
        helper.postMessage(board);
        return [(await event(helper, 'message')).data, board];""",
    "a worker has a worker's globals": """
        const names = ['crypto', 'performance', 'structuredClone', 'TextEncoder', 'document', 'window'];
        const helper = worker(`postMessage(${JSON.stringify(names)}.map(name => typeof self[name]))`);
        return (await event(helper, 'message')).data;""",
}


def page_of(code):
    return f"""<!doctype html><style>@keyframes slide {{ to {{ left: 9000px }} }}</style>
    <div id=box style="position: absolute; left: 0; width: 50px; height: 50px; background: red"></div>
    <script>{HELPERS} let seen; onclick = async () => {{ seen = await (async () => {{ {code} }})() }}</script>"""


async def test_the_judge_sees_what_plain_chromium_does(spike_game, page, tmp_path):
    in_judge, in_chromium = {}, {}
    for number, (name, code) in enumerate(PAGES.items()):
        folder = lay({"index.html": page_of(code).encode()}, tmp_path / str(number))
        await page.goto((folder / "index.html").as_uri())
        await page.mouse.click(200, 200)
        await page.wait_for_function("seen !== undefined", polling=100)
        in_chromium[name] = await page.evaluate("seen")

        game = await spike_game(folder)
        await game.click(200, 200)
        await game.advance(1.5)
        in_judge[name] = game.errors or await game.evaluate("seen")
    assert in_judge == in_chromium


@pytest.mark.parametrize("source", ["tone", "element"])
async def test_sound_ends_at_the_same_moment_in_every_play(spike_game, tmp_path, source):
    begin = {
        "tone": "const sound = new AudioContext(), it = sound.createOscillator(); it.start(); it.stop(1);",
        "element": f"const it = new Audio('{silence(1)}'); it.play();",
    }
    code = f"const start = performance.now(); {begin[source]} await event(it, 'ended'); return since(start);"
    game = await spike_game(lay({"index.html": page_of(code).encode()}, tmp_path))
    endings = set()
    for _ in range(3):
        await game.reset()
        await game.click(200, 200)
        await game.advance(2)
        endings.add(await game.evaluate("seen"))
    [ending] = endings
    assert 980 < ending < 1100


async def test_the_mouse_turns_a_game_that_has_locked_the_pointer(spike_game, tmp_path):
    code = """
        await box.requestPointerLock();
        const { movementX } = await event(document, 'mousemove');
        return [document.pointerLockElement === box, movementX];"""
    game = await spike_game(lay({"index.html": page_of(code).encode()}, tmp_path))
    await game.click(200, 200)
    await game.advance(0.1)
    await game.move(230, 200)
    assert await game.evaluate("seen") == [True, 30]
