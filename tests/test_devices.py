"""Phones, gestures, and finding words on the screen."""

import pytest
from playwright.async_api import expect

from pytest_spike import Template
from pytest_spike.browser import standalone
from pytest_spike.browser.faults import Misuse
from pytest_spike.core.briefs import Brief
from pytest_spike.core.config import Limits
from pytest_spike.core.errors import Refusal
from pytest_spike.gates.wording import task_prompt
from pytest_spike.genres import catalog
from pytest_spike.judging.judge import Judge
from tests.support import lay

PHONE = 't = Template("t", base="any-game", device="Pixel 7")'
VIEWPORT = '<!doctype html><meta charset=utf-8><meta name=viewport content="width=device-width, initial-scale=1">'
EVENTS = f"""{VIEWPORT}<body style="margin: 0; height: 100vh; touch-action: none"><canvas></canvas><p></p><script>
const pen = document.querySelector('canvas').getContext('2d');
Object.assign(pen, {{ font: '30px sans-serif' }}).fillText('Pause', 100, 80);
const seen = [];
for (const type of ['touchstart', 'touchend', 'click', 'contextmenu', 'wheel']) addEventListener(type, event => {{
  const point = event.changedTouches?.[0] ?? event;
  seen.push([type, Math.round(point.clientX), event.deltaY ?? event.isTrusted]);
  document.querySelector('p').append(`${{type}} `);
}});
</script>"""
CATCH = f"""{VIEWPORT}<body style="margin: 0; overflow: hidden"><canvas></canvas><script>
const canvas = document.querySelector('canvas'), pen = canvas.getContext('2d');
const width = canvas.width = innerWidth, height = canvas.height = 600;
let x = width / 2, fruit = [40, 0], score = 0;
canvas.addEventListener('touchstart', event => {{ x = event.touches[0].clientX; }});
setInterval(() => {{
  fruit[1] += 8;
  if (fruit[1] > height) {{ score += Math.abs(fruit[0] - x) < 60; fruit = [Math.random() < 0.5 ? 40 : width - 40, 0]; }}
  pen.clearRect(0, 0, width, height);
  pen.fillRect(x - 40, height - 20, 80, 20); pen.fillRect(fruit[0] - 10, fruit[1], 20, 20);
  pen.font = '28px sans-serif'; pen.fillText(`Score ${{score}}`, 20, 40);
}}, 20);
</script>"""
LABELS = """<!doctype html><meta charset=utf-8><body style="font: 20px sans-serif; display: flex; gap: 60px">
<div>Score<br><b>120</b></div><div>Best<br><b>900</b></div><div>3 lives</div>
<div style="writing-mode: vertical-rl; text-orientation: upright; letter-spacing: 8px">招牌奶茶</div>
<div style="color: white">secret</div><img src=gone.png alt="">"""


@pytest.fixture
def open_page(spike_game, tmp_path):
    return lambda page, **options: spike_game(lay({"index.html": page.encode()}, tmp_path / "game"), **options)


async def test_a_phone_has_its_size_and_a_finger_but_no_keys(open_page, task):
    game = await open_page(EVENTS, template=task(PHONE))
    facts = "[innerWidth, devicePixelRatio, navigator.maxTouchPoints > 0, /Pixel 7/.test(navigator.userAgent)]"
    assert await game.evaluate(facts) == [412, 2.625, True, True]
    await game.tap(50, 300)
    await game.swipe((60, 300), (300, 300))
    tap = [["touchstart", 50, True], ["touchend", 50, True], ["click", 50, True]]
    assert await game.evaluate("seen") == [*tap, ["touchstart", 60, True], ["touchend", 300, True]]

    left, _, width, _ = await game.find("pause")
    await game.tap("text=Pause")
    assert 95 < left < await game.evaluate("seen.at(-1)[1]") < left + width < 200
    for step in (lambda: game.press("a"), lambda: game.move(1, 1), lambda: game.wheel(0, 1)):
        with pytest.raises(Misuse):
            await step()


async def test_a_desktop_has_a_right_button_a_wheel_and_the_templates_locale(open_page, task):
    game = await open_page(EVENTS, template=task('t = Template("t", base="any-game", locale="fr-FR")'))
    await game.click(30, 300, button="right")
    await game.move(70, 300)
    await game.wheel(0, 120)
    assert await game.evaluate("seen") == [["contextmenu", 30, True], ["wheel", 70, 120]]
    assert await game.evaluate("navigator.language") == "fr-FR"


async def test_words_and_their_numbers_are_found_by_where_they_are(open_page):
    game = await open_page(LABELS)
    await game.advance(0.2)
    assert [(await game.numbers(label))[0] for label in ("Score", "Best", "lives")] == [120, 900, 3]
    assert await game.find("招牌奶茶")
    assert await game.find("secret") is None and "secret" in game.why_unread
    assert game.errors == ["missing image gone.png"]


@pytest.mark.parametrize(
    ("old", "new", "failed"),
    [
        ("", "", None),
        ("canvas.addEventListener('touchstart'", "addEventListener('keydown'", "responds"),
        ("= innerWidth", "= 1200", "fits_the_screen"),
    ],
)
async def test_on_a_phone_a_game_must_take_touch_and_fit(pool, task, old, new, failed):
    judge = Judge(pool, catalog.load(task(PHONE)), Limits(search_frames=40_000))
    verdict = (await judge.judge({"index.html": CATCH.replace(old, new).encode()}, 0, Brief(goal="score"))).verdict
    assert verdict.gate == failed, verdict.reasons


def test_the_prompt_says_that_it_is_a_phone_and_a_misspelt_device_is_refused(task):
    prompt = task_prompt(catalog.load(task(PHONE)))
    assert "412" in prompt and "touch" in prompt and "arrow keys" not in prompt
    with pytest.raises(Refusal, match="Pixel 7"):
        _ = Template("t", base="any-game", device="Pixle 7").setup


async def test_in_the_player_the_mouse_acts_as_a_finger(page, task, tmp_path):
    player = standalone.page({"index.html": EVENTS.encode()}, "Game", catalog.load(task(PHONE)).setup)
    await page.goto((lay({"play.html": player}, tmp_path) / "play.html").as_uri())
    game = page.frame_locator("iframe")
    await game.locator("canvas").click()
    await expect(game.locator("p")).to_have_text("touchstart touchend click")
    assert await game.locator("body").evaluate("innerWidth") == 412
