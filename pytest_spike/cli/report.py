"""`spike report`: the reports, rebuilt from what is stored."""

import json
from argparse import Namespace

from pytest_spike.cli.stored import summary_of
from pytest_spike.report import data, files, terminal
from pytest_spike.store.paths import shown


def report(options: Namespace) -> int:
    summary, folder = summary_of(options)
    if options.json:
        print(json.dumps(data.as_json(summary)))
    else:
        print("\n".join(terminal.lines(summary)))

    page = files.write(summary, folder)
    if not options.json:
        print(f"Report: {shown(page)}")
    return 0
