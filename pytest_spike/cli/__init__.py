"""The `spike` command. Only `spike probe` spends anything."""

import argparse
import importlib
import io
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from pytest_spike import flags
from pytest_spike.core.errors import Refusal, SpikeError
from pytest_spike.system.channel import unoptimized_environment

REFUSED, INTERRUPTED = 4, 2
_AGAIN = "import sys, pytest_spike.cli; sys.exit(pytest_spike.cli.main())"


class _Once(argparse.Action):
    """Stores an argument's value, and refuses a second that differs."""

    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        seen = vars(options).setdefault("_seen", {})
        if seen.setdefault(self.dest, value) != value:
            raise Refusal(f"{flag} is given twice, with different values. It takes one, so remove the other.")
        setattr(options, self.dest, value)


class _Parser(argparse.ArgumentParser):
    """Refuses bad arguments as any other bad input is refused."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _Once)

    def error(self, message: str) -> NoReturn:
        raise Refusal(f"{message}. See `{self.prog} --help`.")


def _once(flag: str) -> dict[str, Any]:
    """The settings of one of a run's flags, for a command that takes its value as it is."""
    return {name: value for name, value in flags.FLAGS[flag].items() if (name, value) != ("action", "append")}


def _goal(text: str) -> str:
    from pytest_spike.core.briefs import checked_goal  # only now, since it needs pydantic

    try:
        return checked_goal(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="spike", description="Judge games, and look at batches. To run a batch, use pytest.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, function: str, text: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        added.set_defaults(function=function)
        return added

    judge = command("judge", "judge:judge", "play game folders through the gates")
    judge.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    judge.add_argument(
        "--seed", type=int, help="the same game and seed give the same verdict (default: a cell's own, else 0)"
    )
    judge.add_argument(
        "--evidence", type=Path, metavar="DIR", help="where screenshots and moves go (default: a temporary folder)"
    )

    calibrate = command("calibrate", "calibrate:calibrate", "try a template's gates on good and bad games")
    for each in (judge, calibrate):
        each.add_argument("--goal", type=_goal, help="win, score, lose, respond or says:WORDS (default: a cell's own)")
    for label in ("--good", "--bad"):
        calibrate.add_argument(label, nargs="+", action="extend", default=[], type=Path, metavar="DIR")
    calibrate.add_argument("--seeds", type=int, default=3, metavar="N", help="default 3")
    calibrate.add_argument("--in", dest="input", type=Path, metavar="FILE", help="a batch's rated and overruled games")
    calibrate.add_argument("--template", metavar="NAME", help="with --in, the default is the batch's own")
    judge.add_argument("--template", metavar="NAME", help="default: a cell's own, else the config's")

    rejudge = command("rejudge", "rejudge:rejudge", "make a new batch from a batch's stored games, with no request")
    rejudge.add_argument("--in", dest="original", required=True, type=Path, metavar="FILE")
    rejudge.add_argument("--out", required=True, type=Path, metavar="FILE")
    rejudge.add_argument("--template", metavar="NAME", help="default: the batch's own, as it is today")

    importing = command("import", "importing:run", "make a batch from a folder of games that exist already")
    importing.add_argument("folder", type=Path, metavar="FOLDER")
    importing.add_argument(
        "--layout", default="{brief}/{model}", help="default: %(default)s; any other {word} is a tag"
    )
    importing.add_argument("--out", required=True, type=Path, metavar="FILE")
    importing.add_argument("--template", metavar="NAME", help="default: any-game")
    importing.add_argument("--goal", type=_goal, help="for the briefs that have none (default: the judge chooses)")

    new = command("new", "authoring:new", "write a small template of your own, with two sample games")
    new.add_argument("name")
    prompt = command("prompt", "authoring:prompt", "print what a model is sent")
    prompt.add_argument("--variant", metavar="NAME", help="default: the first")
    prompt.add_argument("--runner-command", action="store_true", help="print what such a command is given")
    for name in ("template", "max-tokens", "max-iters", "no-design", "one-shot"):
        prompt.add_argument(f"--{name}", **_once(name))

    prompt.add_argument("--prompts", type=Path, metavar="FILE", help="a prompt in place of the template's")
    for each in (importing, rejudge, prompt):
        each.add_argument("--briefs", type=Path, **_once("briefs"))
    for each in (judge, calibrate, importing, rejudge, prompt):
        each.add_argument("--libraries", type=Path, **_once("libraries"))

    report = command("report", "report:report", "rebuild the reports of one batch, or of several together")
    status = command("status", "status:status", "how far a batch has got, and whether it is alive")
    view = command("view", "view:view", "serve the report on loopback, to read it and play the games")
    for each in (report, status, view):
        each.add_argument(
            "--in",
            dest="inputs",
            nargs="+",
            action="extend",
            type=Path,
            metavar="FILE",
            help="records files (default: the newest in results/)",
        )

    rate = command("rate", "rate:rate", "play games and rate them blind, to correct the pass rates")
    rate.add_argument(
        "--add", nargs="+", action="extend", type=Path, metavar="RATINGS", help="a CSV file with run_id, works and by"
    )
    overrule = command("overrule", "overrule:overrule", "set one cell's outcome, or clear what was set")
    overrule.add_argument("run_id", metavar="RUN_ID")
    overrule.add_argument("outcome", type=str.lower, choices=["pass", "fail", "clear"])
    overrule.add_argument("--why", default="", metavar="TEXT")
    for each in (rate, overrule):
        each.add_argument("--in", dest="input", type=Path, metavar="FILE", help="default: the newest in results/")
    for each in (view, rate):
        each.add_argument("--port", type=int, default=0, help="default: any free one")

    compare = command("compare", "compare:compare", "did a new prompt, model or night make it worse?")
    for name in ("old", "new"):
        compare.add_argument(name, type=Path, metavar=name.upper(), help="a records file")

    for each in (judge, report, status, compare):
        each.add_argument("--json", action="store_true")
    for each in (judge, calibrate, prompt, importing, rejudge, report, view, rate, overrule, compare):
        each.add_argument("--spike-config", type=Path, metavar="FILE")

    preflight = command("preflight", "preflight:preflight", "check and forecast the run that these flags would start")
    for name, settings in flags.FLAGS.items():
        spellings = [f"--spike-{name}"]
        if f"--{name}" in flags.SHORT:
            spellings.append(f"--{name}")
        preflight.add_argument(*spellings, default=None, **settings)

    probe = command("probe", "probe:run", "spend a few hundred tokens on each model, to see that its endpoint works")
    probe.add_argument("--models", dest="spike_models", required=True, **flags.FLAGS["models"])
    probe.add_argument("--spike-config", **flags.FLAGS["config"])

    init = command("init", "setup:init", "write spike_tests/ and a commented config into a project")
    init.add_argument("folder", nargs="?", type=Path, default=Path())

    command("install-browser", "setup:install_browser", "find a Chromium, or install one")
    return parser


def main(argv: list[str] | None = None) -> int:
    if sys.flags.optimize:
        words = sys.argv[1:] if argv is None else argv
        os.execve(sys.executable, [sys.executable, "-P", "-c", _AGAIN, *words], unoptimized_environment())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        options = _parser().parse_args(argv)
        if options.function in ("preflight:preflight", "probe:run"):
            flags.overridden(options, typed=[])
        module_name, function = options.function.split(":")
        module = importlib.import_module(f"{__name__}.{module_name}")
        return int(getattr(module, function)(options))
    except BrokenPipeError:  # the reader has had enough, as `head` soon has
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (SpikeError, OSError) as error:
        print(f"spike: {error}", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        return INTERRUPTED
