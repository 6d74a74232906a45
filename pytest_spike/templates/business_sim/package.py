"""The gates that need no browser."""

from pytest_spike.core.package import Files
from pytest_spike.templates.business_sim.design import DESIGN_FILE, Design, Malformed, parse
from pytest_spike.templates.business_sim.gates import GateFailure


def read_package(files: Files, proven: set[str]) -> Design:
    """The game's design. Each gate that holds is added to `proven`."""
    for name in ("index.html", DESIGN_FILE):
        if name not in files:
            raise GateFailure("structure", f"{name} is missing from the top of the game's folder")
    try:
        design = parse(files[DESIGN_FILE])
    except Malformed as error:
        raise GateFailure("structure", f"{DESIGN_FILE}: {error}") from None
    proven.add("structure")
    for check, found in (("requiresReachable", design.unreachable()), ("dagAcyclic", design.cycle())):
        if found:
            raise GateFailure(f"tripleLink.{check}", f"{DESIGN_FILE}: {found}")
        proven.add(f"tripleLink.{check}")
    return design
