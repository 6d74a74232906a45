"""The merge-and-serve shop game: its design schema, rules, player and gates."""

from pathlib import Path

from pytest_spike.templates.business_sim import judge
from pytest_spike.templates.template import Template

TEMPLATE = Template(
    name="business-sim",
    gate_version=1,
    prompts=Path(__file__).with_name("prompts"),
    check_design=judge.check_design,
    refuse_package=judge.refuse_package,
    inspect=judge.inspect,
    play=judge.play,
)
