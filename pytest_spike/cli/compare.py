"""`spike compare OLD NEW`."""

import json
from argparse import Namespace

from pytest_spike.cli import stored
from pytest_spike.core.importing import project_root
from pytest_spike.core.text import printable
from pytest_spike.planning import settings
from pytest_spike.report import terminal
from pytest_spike.report.comparison import COLUMNS, Comparison
from pytest_spike.report.summary import summarize


def compare(options: Namespace) -> int:
    config = settings.load(options.spike_config, project_root())
    comparison = Comparison(*(summarize([stored.read_one(path)], config) for path in (options.old, options.new)))
    pairs = comparison.pairs
    if options.json:
        print(json.dumps({"models": [pair.as_json() for pair in pairs], "notes": comparison.notes()}))
    else:
        table = terminal.table(COLUMNS, (pair.row() for pair in pairs))
        remarks = [line for pair in pairs for line in pair.remarks()]
        print(printable("\n".join([*table, "", *remarks, *comparison.notes()])))
    return 1 if any(pair.verdict == "worse" for pair in pairs) else 0
