"""From a game's files to its verdict."""

from typing import TYPE_CHECKING

from pytest_spike.browser.faults import Mishap, PageFault, StalePicture, TooHasty
from pytest_spike.core.judgement import Judgement
from pytest_spike.core.package import Files, package_problem
from pytest_spike.templates.business_sim import gates
from pytest_spike.templates.business_sim.design import Design, Malformed, parse
from pytest_spike.templates.business_sim.gates import Fault
from pytest_spike.templates.business_sim.player import imbalances
from pytest_spike.templates.template import DesignCheck

if TYPE_CHECKING:
    from pytest_spike.browser.chromium import Chromium
    from pytest_spike.browser.tab import Tab


def _read_package(files: Files, proven: set[str]) -> Design:
    """The gates that need no browser."""
    if problem := package_problem(files):
        raise Fault("structure", problem)
    for name in ("index.html", "design.json"):
        if name not in files:
            raise Fault("structure", f"{name} is missing from the top of the game's folder")
    try:
        design = parse(files["design.json"])
    except Malformed as error:
        raise Fault("structure", f"design.json: {error}") from None
    proven.add("structure")
    for check, found in (("requiresReachable", design.unreachable()), ("dagAcyclic", design.cycle())):
        if found:
            raise Fault(f"tripleLink.{check}", f"design.json: {found}")
        proven.add(f"tripleLink.{check}")
    return design


def check_design(content: bytes) -> DesignCheck:
    try:
        design = parse(content)
    except Malformed as error:
        return DesignCheck([str(error)])
    return DesignCheck(imbalances(design), design.rules_hash(), design.title)


def refuse_package(problem: str, seed: int) -> Judgement:
    return Judgement(verdict=gates.verdict(set(), Fault("structure", problem)), seed=seed)


def inspect(files: Files, seed: int) -> Judgement | None:
    """The verdict, if the files alone decide it."""
    proven: set[str] = set()
    try:
        _read_package(files, proven)
    except Fault as fault:
        return Judgement(verdict=gates.verdict(proven, fault), seed=seed)
    return None


async def play(browser: "Chromium", files: Files, seed: int) -> Judgement:
    from pytest_spike.templates.business_sim.table import Table
    from pytest_spike.templates.business_sim.tour import Tour

    tours: list[Tour] = []
    skip_paint, haste, first_mishap = True, 2, True

    async def use(tab: "Tab") -> Fault | None:
        proven: set[str] = set()
        tab.skip_paint = skip_paint
        tours.append(Tour(Table(tab, _read_package(files, proven), seed, haste=haste), proven))
        return await tours[-1].run()

    while True:
        try:
            fault = await browser.play(files, use)
        except StalePicture:
            skip_paint = False
            continue
        except TooHasty:
            haste = 0
            continue
        except (PageFault, Mishap) as error:
            if isinstance(error, Mishap) and first_mishap:
                first_mishap = False
                continue
            last = tours[-1].table.moves[-1].strip() if tours[-1].table.moves else "loading"
            fault = Fault("B_errors", f"{error} (last step: {last})")
        tour = tours[-1]
        return Judgement(
            verdict=gates.verdict(tour.proven, fault),
            seed=seed,
            moves=tour.table.moves,
            warnings=[*tour.table.tab.warnings],
            notes=tour.notes,
            screenshots=tour.screenshots,
        )
