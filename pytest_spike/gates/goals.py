"""The words by which a player knows that a game is won, lost or going well, in English and Chinese.

The search reads the same patterns in JavaScript, so they keep to what both languages mean alike.
"""

import re
from dataclasses import dataclass
from typing import Any

from pytest_spike.browser.faults import Misuse
from pytest_spike.core.briefs import SAYS, checked_goal
from pytest_spike.core.package import Files

_STAGE = r"(?:level|stage|wave|round|mission|sector|floor|room|board|maze|puzzle|course|quest)"
_RIVAL = r"(?:cpu|computer|ai|bot|robot|enemy|opponent|dealer|house|player\s?2|p2|o|right|nobody|no\sone)"


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


WON = _any(
    r"\byou(?:'ve|’ve|\shave)?\s*(?:win|won)\b(?!\s*(?:\$|\d|nothing|'t|’t))",
    r"\b(?:player(?:\s?1|\sone)?|p1|left(?:\splayer)?|x)\s+(?:wins|won)\b(?!\s*:?\s*\d)",
    r"(?<!(?:enemy|rival)\s)(?<!computer\s)(?<!cpu\s)(?<!\bai\s)\bvictor(?:y|ious)\b",
    rf"\b{_STAGE}\s*\d*\s*(?:is\s+)?(?:complete|clear|passed|solved|won|accomplished)(?:d|ed)?\b(?!\s*:?\s*\d+\s*/)(?!\s*:\s*\d)",
    r"(?<!电脑|对手|对方|敌人|敌方|AI)(?<!(?:电脑|对手|对方|敌人|敌方|AI)\s)(?:获胜|胜利)(?!条件)",
    r"你赢|您赢|通关(?!条件)|过关(?!条件)|闯关成功|挑战成功|大功告成|任务完成",
)
# These also appear on screens that say that the game is lost, where they are no win.
MAY_BE_WON = _any(
    r"\bcongrat|\bwell\sdone\b|\bwinner\b|\blevel\s*up\b|\bnext\s(?:level|stage)\b|\ball\sclear",
    r"\byou(?:'ve|’ve|\shave)?\s+(?:escaped|saved|rescued|solved|beat|defeated|cleared|completed|made\sit|did\sit|reached\sthe)\b",
    r"\b(?:rescued|saved|solved|cleared|complete|completed|success)\s*!",
    r"恭喜|下一关",
)
LOST = _any(
    r"game\s*over|\byou(?:'ve|’ve|\shave|\sare|'re|\swere)?\s*(?:lose|lost|died|dead|crashed|failed|caught|defeated\s*[!.])",
    rf"\bdefeat\b\s*(?:[!.]|\n|$)|\b{_STAGE}\sfailed|\btime(?:'s|’s|\sis)?\sup\b|\bout\sof\s(?:time|lives|moves)",
    rf"\b{_RIVAL}\s+(?:wins|won|victory)\b(?!\s*:?\s*\d)",
    r"游戏结束|你输|您输|失败|你死|时间到|(?:电脑|对手|对方|敌人|敌方|AI)\s?(?:获胜|胜利|赢)",
)
# A line that tells how to win, or that is too long to be an announcement.
INSTRUCTION = _any(
    r"\b(?:if|when|until|once|unless|before|or|and|then)\s+(?:you\s+(?:win|lose)|it'?s\sgame)",
    r"\b(?:to|for|until)\s+(?:win|victory|reach|clear|complete|advance)|\bfirst\sto\b|^(?:reach|goal|if)\b",
    r"即可|即为|就能|才能|则|如果|目标",
    r"[^\n]{160}",
)
LEVEL = _any(
    r"\b(?:level|stage|wave|lvl?)(?![a-z])\s*[:=.#]?\s*(\d{1,3})\b",
    r"\bL\s*[:=]\s*(\d{1,3})\b",
    r"(?:关卡|等级|波次)\s*[:：]?\s*(\d{1,3})",
    r"第\s*(\d{1,3})\s*[关波]",
)
_SCORE = _any(
    r"(?:(?<!(?:high|best|last)[\s-])(?<!(?:top|cpu)[\s-])(?<!(?:hi|ai)[\s-])\b(?:score|points|1up)|(?<!最[高佳])(?:得分|分数|积分))"
    r"\s*[:：=]?\s*(\d[\d,]*)"
)
_NO_SCORE = _any(
    r"\d+:\d\d|\d+(?:\.\d+)?\s?(?:s|sec|fps|%)(?![a-z])|\bplayer\s?[12]\b(?=\s*:)|\bp[12]\b",
    rf"(?:\b(?:time|timer|lives|level|wave|best|high\s?score|hi|moves|steps|speed|first\sto|{_RIVAL})|时间|生命|步数|最高分?)\s*[:：=x×]?\s*\d+",
)
_LIVES = _any(r"(?:\blives|生命)\s*[:：=x×]?\s*(\d+)")
_PAUSED = _any(r"\bpaused\b|已暂停")
_LEVEL_IN_SOURCE = re.compile(r"""["'`>]\s*(?:(?:level|stage|wave)\b[\s:<$]|关卡|第\s*(?:\$|["'`]))""", re.I)


def _for_javascript(pattern: re.Pattern[str], flags: str = "") -> tuple[str, str]:
    for flag, letter in ((re.I, "i"), (re.M, "m"), (re.S, "s")):
        if pattern.flags & flag:
            flags += letter
    source = re.sub(r"^\(\?[aimsu]+\)", "", pattern.pattern).replace("(?P<", "(?<")
    return source, flags


@dataclass(frozen=True)
class Goal:
    """What `Game.reach` looks for. `name` is how it is recorded."""

    name: str
    kind: str  # "win", "score", "lose", "says", or "last" for staying alive
    words: re.Pattern[str] | None = None
    frames: int = 0  # to stay alive for

    @classmethod
    def of(cls, given: object) -> "Goal":
        if isinstance(given, re.Pattern) and isinstance(given.pattern, str):
            return cls(f"{SAYS}/{given.pattern}/", "says", given)
        try:
            name = checked_goal(given)
        except ValueError as error:
            raise Misuse(str(error)) from None
        if name == "respond":
            raise Misuse("respond is a goal for a brief, and nothing to reach; write win, score, lose or says:WORDS")
        if not name.startswith(SAYS):
            return cls(name, name)
        words = r"\s*".join(map(re.escape, name.removeprefix(SAYS).split()))
        return cls(name, "says", re.compile(words, re.I))

    def is_told_by(self, lines: list[str]) -> bool:
        """Whether these lines, which are new on the screen, say that it is reached."""
        if self.words:
            return bool(self.words.search("\n".join(lines)))
        news = "\n".join(line for line in lines if not INSTRUCTION.search(line))
        is_won = bool(WON.search(news) or (MAY_BE_WON.search(news) and not LOST.search(news)))
        if self.kind == "lose":
            return bool(LOST.search(news)) and not is_won
        return self.kind == "win" and is_won

    def for_search(self) -> dict[str, Any]:
        patterns = {
            "won": _for_javascript(WON),
            "mayBeWon": _for_javascript(MAY_BE_WON),
            "lost": _for_javascript(LOST),
            "instruction": _for_javascript(INSTRUCTION),
            "level": _for_javascript(LEVEL, "g"),
            "score": _for_javascript(_SCORE, "g"),
            "noScore": _for_javascript(_NO_SCORE, "g"),
            "lives": _for_javascript(_LIVES),
            "paused": _for_javascript(_PAUSED),
        }
        if self.words:
            patterns["said"] = _for_javascript(self.words)
        return {"goal": self.kind, "lastFrames": self.frames, "patterns": patterns}


def likely_goal(files: Files) -> str:
    """The goal of a game whose brief names none: `win` if it has words for a win or for levels, and else `score`."""
    for path, content in files.items():
        if path.endswith((".html", ".js", ".mjs", ".json")) and len(content) < 300_000:
            source = re.sub(r"(?m)(^|\s)//.*", "", content.decode(errors="replace"))
            quoted = "\n".join(re.findall(r"""["'`>]([^"'`<>\n;=(){}]{2,80})""", source))
            if WON.search(quoted) or _LEVEL_IN_SOURCE.search(source):
                return "win"
    return "score"
