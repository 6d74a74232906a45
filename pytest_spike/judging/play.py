"""A game in a browser, played again for as long as what went wrong may not be the game's doing."""

import time
import unicodedata

from pytest_spike.browser.chromium import Chromium
from pytest_spike.browser.faults import PageCrash, PageFault
from pytest_spike.browser.tab import Tab
from pytest_spike.core.errors import InfraFault
from pytest_spike.core.verdict import Judgement
from pytest_spike.gates.template import Template
from pytest_spike.judging.playthrough import Playthrough, Trial

_CRASHES = 3  # at different steps, after which the machine is taken to be unfit
_SAME_STEP_SECONDS = 2  # of play


class _Plays:
    """The tries at one game. A page that crashes gets another, since the machine may be to blame."""

    tab: Tab
    latest: Playthrough

    def __init__(self, template: Template, trial: Trial) -> None:
        self._template, self._trial = template, trial
        self._crashed_at: list[float] = []
        self._may_restore = True

    async def until_judged(self, browser: Chromium) -> Judgement:
        while True:
            try:
                return await browser.play(self._trial.files, self._try, self._trial.around)
            except (PageFault, PageCrash) as fault:
                if self.tab.search_settings and self._may_restore:  # a state that was restored wrongly may be to blame
                    self._may_restore = False
                elif isinstance(fault, PageFault) or self._is_repeat(fault):
                    return self.latest.broken(str(fault))

    async def _try(self, tab: Tab) -> Judgement:
        self.tab = tab
        tab.may_restore = self._may_restore
        self.latest = Playthrough(tab, self._template, self._trial)
        return await self.latest.run()

    def _is_repeat(self, crash: PageCrash) -> bool:
        """A seeded play is the same each time, so a game that crashes its page does so at the same step."""
        now = self.tab.played
        if any(abs(now - earlier) <= max(_SAME_STEP_SECONDS, now / 20) for earlier in self._crashed_at):
            return True
        self._crashed_at.append(now)
        if len(self._crashed_at) == _CRASHES:
            raise InfraFault(f"{crash}, but at another step each time")
        return False


async def _check_glyphs(browser: Chromium, trial: Trial) -> None:
    """A game that looks wrong on a machine without its letters has not been judged."""
    sources = (content for path, content in trial.files.items() if path.endswith((".html", ".js", ".css", ".json")))
    letters = {letter for content in sources for letter in content.decode(errors="ignore") if not letter.isascii()}
    drawn = sorted(letter for letter in letters if unicodedata.category(letter)[0] in "LS")
    missing = (await browser.describe("".join(drawn[-1000:]))).missing if drawn else ""
    if missing:
        raise InfraFault(f"this machine has no font for {missing[:8]}; run `spike install-browser`, or install one")


async def play(browser: Chromium, template: Template, trial: Trial) -> Judgement:
    started = time.monotonic()
    plays = _Plays(template, trial)
    judgement = await plays.until_judged(browser)
    if plays.latest.failure and plays.latest.failure.may_be_a_missing_font:
        await _check_glyphs(browser, trial)
    facts = browser.facts or await browser.describe("")
    judgement.browser, judgement.fonts = f"Chromium {facts.version}", facts.fonts
    judgement.browser_seconds = round(time.monotonic() - started, 3)
    return judgement
