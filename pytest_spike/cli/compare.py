"""`spike compare OLD NEW`."""

import json
import sys
from argparse import Namespace

from pytest_spike.analysis.comparison import COLUMNS, Comparison
from pytest_spike.analysis.summary import summarize
from pytest_spike.cli import stored
from pytest_spike.core.text import printable
from pytest_spike.experiment import settings
from pytest_spike.report import files, terminal
from pytest_spike.store.paths import shown
from pytest_spike.system.importing import project_root


def compare(options: Namespace) -> int:
    config = settings.load(options.spike_config, project_root())
    old = summarize([stored.read_one(options.old)], config)
    new = summarize([stored.read_one(options.new)], config)
    comparison = Comparison(old, new)
    pairs = comparison.pairs
    if options.json:
        print(json.dumps({"models": [pair.as_json() for pair in pairs], "notes": comparison.notes()}))
    else:
        table = terminal.table(COLUMNS, (pair.row(comparison.new.currency) for pair in pairs))
        print(printable("\n".join([*table, "", *comparison.remarks(), *comparison.notes()])))

    try:
        page = files.write_comparison(comparison, config)
    except OSError as error:  # the answer stands without it
        print(f"spike: the page was not written: {error}", file=sys.stderr)
    else:
        if not options.json:
            print(f"Report: {shown(page)}")

    if comparison.verdict == "worse":
        return 1
    return 0
