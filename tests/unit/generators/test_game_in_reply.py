"""The game in one reply, as models write it."""

import pytest

from pytest_spike.generators.game_in_reply import game_in

PAGE = "<!DOCTYPE html>\n<html><body><script>let a = `x`;</script></body></html>"
LINKED = '<!DOCTYPE html>\n<html><link rel=stylesheet href="look.css"><script src="game.js"></script></html>'
PARTS = {"index.html": LINKED, "look.css": "p {}", "game.js": "go()"}


def found(reply, given=None):
    return {path: content.decode().strip() for path, content in game_in(reply, given or {}).items()}


@pytest.mark.parametrize(
    "reply",
    [
        PAGE,
        f"Here it is:\n\n{PAGE}\n\nEnjoy!",
        f"Sure.\n```html\n{PAGE}\n```\nOpen it with:\n```sh\nopen index.html\n```",
        f"```\n{PAGE}\n```",
        f"~~~HTML\n{PAGE}\n~~~",
        f"```html\n{PAGE}",
        f"```html\n{PAGE.replace('let a', 'lat a')}\n```\nSorry, that had a typo:\n```html\n{PAGE}\n```",
        f"```html\n{PAGE}\n```\nThe key part is\n```html\n<body>\n```\nand\n```js\nlet a\n```",
    ],
)
def test_one_page(reply):
    assert found(reply) == {"index.html": PAGE}


@pytest.mark.parametrize("heading", ["", "**{}**\n", "### `{}`\n", "{}:\n"])
def test_several_files_named_or_not(heading):
    fences = (f"{heading.format(path)}```{path.rpartition('.')[2]}\n{text}\n```" for path, text in PARTS.items())
    assert found("\n\n".join(fences)) == PARTS


def test_a_script_that_the_page_does_not_load_is_put_into_it():
    assert "<script>\ngo()\n</script>" in found("```html\n<canvas></canvas>\n```\n```js\ngo()\n```")["index.html"]


def test_an_edit_may_hold_only_the_file_that_changed():
    assert found("```js\nstop()\n```", {path: text.encode() for path, text in PARTS.items()}) == {"game.js": "stop()"}


@pytest.mark.parametrize("reply", ["", "I cannot do that.", "```python\nprint(1)\n```", "**../a.js**\n```js\na\n```"])
def test_no_game(reply):
    assert found(reply) == {}
