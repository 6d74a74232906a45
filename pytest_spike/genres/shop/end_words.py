"""Does the end screen say which ending it is? Pure."""

import json
import re

from pytest_spike.browser.reading import Phrase

_WORDS = {
    "won": r"赢|胜|成功|达成|恭喜|通关|(?<![a-z])(win|won|victory|congratulations)(?![a-z'’])",
    "lost": r"输|败|破产|倒闭|(?<![a-z])(lose|lost|bankrupt)(?![a-z])",
}
_EITHER = r"游戏\s*结束|game\s*over"  # a word for a loss, which may also head a win
_EXAMPLES = {"won": "You win or 胜利", "lost": "You lost or 失败"}


def own_phrases(design_file: bytes) -> dict[str, str]:
    """The design's own words for each ending."""
    endings = json.loads(design_file.decode("utf-8-sig")).get("endings")
    if not isinstance(endings, dict):
        return {}
    return {phase: phrase for phase, phrase in endings.items() if isinstance(phrase, str) and phrase.strip()}


def without_numbers(phrase: Phrase) -> str:
    return re.sub(r"[\d\s,.]+", "", phrase.text)


def problem(phase: str, new: list[Phrase], own: dict[str, str]) -> str | None:
    """What is wrong with an end screen's words.

    `new` is the text that was not on the screen in play.
    """

    def says(ending: str, text: str) -> bool:
        phrase = "".join(own.get(ending, "").casefold().split())
        return bool(re.search(_WORDS[ending], text, re.I) or (phrase and phrase in "".join(text.casefold().split())))

    text = " ".join(phrase.text for phrase in new)
    spellings = (text, "".join(phrase.text for phrase in new), re.sub(r"(?<=\b\w) (?=\w\b)", "", text))
    if not any(says(phase, each) or (phase == "lost" and re.search(_EITHER, each, re.I)) for each in spellings):
        return f"the game is {phase}, but the new text is {text!r}, with no word for that, such as {_EXAMPLES[phase]}"

    worded = [phrase for phrase in new if any(map(str.isalpha, phrase.text))]
    largest = max((phrase.size for phrase in worded), default=0)
    headline = " ".join(phrase.text for phrase in worded if phrase.size > largest - 0.5)
    other_ending = "lost" if phase == "won" else "won"
    if says(other_ending, headline.replace(own.get(phase, "\0"), "")):
        return f"the game is {phase}, but its largest new text is {headline!r}"
    return None
