"""The `lrsweep` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import gc
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from lrsweep.errors import InputError, Terminated
from lrsweep.masking import mask
from lrsweep.shadowing import guarded

_ABOUT = """Find the learning-rate schedule for your model.

  lrsweep tune model.py:build                    find the schedule and rate, and confirm the gain
  lrsweep export SWEEP_DIR --to keras            the answer as code
  lrsweep run -m decay=exponential,polynomial    sweep, track in MLflow, and give a verdict
  lrsweep run --help                             the settings"""
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # at Python's 700, a fifth of the imports' time goes to them


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "lrsweep", description=_ABOUT, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    tune = command("tune", "find the schedule and rate for a model, or carry on from a sweep")
    tune.add_argument("target", nargs="?", metavar="FILE.py:FUNCTION|SWEEP_DIR")
    tune.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="as for `lrsweep run`, and budget=40 (trials) or budget=10min. A value is fixed, "
        "and a list limits the search",
    )
    command("run", "train one trial, or with -m a sweep")
    range_test = command("range-test", "train on a rising rate, and suggest an lr= grid")
    range_test.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="as for `lrsweep run`"
    )
    ui = command("ui", "open MLflow's UI on this folder's runs, on loopback")
    ui.add_argument("uri", nargs="?", metavar="tracking.uri=URI", help="another MLflow store")
    ui.add_argument("--port", type=int, help="default: 5000, or any free one")
    command("list", "this folder's sweeps and their verdicts, newest first")
    export = command("export", "print a schedule and its optimizer as code that needs no lrsweep")
    export.add_argument("folder", type=Path, metavar="JOB_OR_SWEEP_DIR")
    export.add_argument("--to", choices=("keras", "torch", "optax"), default="keras")
    report = command("report", "rebuild a sweep's summary and report, or make one of several")
    report.add_argument(
        "sweeps", nargs="+", metavar="SWEEP_DIR", help="then perhaps compare=KEY and tolerance=1%%"
    )
    replay = command("replay", "train a trial afresh, and say whether its numbers match")
    replay.add_argument("target", metavar="JOB_DIR_OR_RUN_ID")
    replay.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    command("clean", "remove the store's snapshots and cached results")
    return parser


def main(argv: Sequence[str] | None = None, conf: Path | None = None) -> NoReturn:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # also where a shell turned it off
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
        if signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:  # as under nohup
            signal.signal(getattr(signal, name), _terminate)
    try:
        with guarded(), _interrupts_kept():
            problem = _dispatch(list(sys.argv[1:] if argv is None else argv), conf)
        status = 1 if problem else 0
    except InputError as error:
        problem, status = f"Error: {error}", 2
    except OSError as error:
        problem, status = f"Error: {error}. Put that right, and the same command carries on.", 1
    except KeyboardInterrupt as interrupt:
        problem = "Interrupted. The same command carries on from here."
        status = 143 if isinstance(interrupt, Terminated) else 130
    if problem:
        with suppress(BrokenPipeError):
            print(mask(problem), file=sys.stderr)
    gc.freeze()  # spares the interpreter a last, slow collection of MLflow's modules
    sys.exit(status)


def _terminate(*_: object) -> NoReturn:
    raise Terminated


@contextmanager
def _interrupts_kept() -> Iterator[None]:
    """Python drops one that arrives inside a finalizer, so that one is sent again."""
    usual = sys.unraisablehook

    def send_again(dropped: "sys.UnraisableHookArgs") -> None:
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            number = signal.SIGTERM if isinstance(dropped.exc_value, Terminated) else signal.SIGINT
            threading.Timer(0.05, signal.raise_signal, [number]).start()
        else:
            usual(dropped)

    sys.unraisablehook = send_again
    try:
        yield
    finally:
        sys.unraisablehook = usual


def _dispatch(argv: list[str], conf: Path | None) -> str | None:
    """Returns why the exit status is 1, if it is."""
    asks_for_help = not {"-h", "--help"}.isdisjoint(argv)
    if argv[:1] == ["run"] or (argv[:1] in (["tune"], ["range-test"]) and not asks_for_help):
        return _launch(argv[0], argv[1:], conf)
    arguments = _parser().parse_args(argv)
    match arguments.command:
        case "replay":
            from lrsweep.commands.replay import replay

            return replay(arguments.target, arguments.overrides)
        case "ui":
            from lrsweep.commands.ui import ui

            ui(arguments.uri and arguments.uri.removeprefix("tracking.uri="), arguments.port)
        case "list":
            from lrsweep.commands.listing import list_sweeps

            list_sweeps()
        case "export":
            from lrsweep.commands.export import export

            export(arguments.folder, arguments.to)
        case "report":
            from lrsweep.commands.report import report

            report(arguments.sweeps)
        case "clean":
            from lrsweep.commands.clean import clean

            clean()
    return None


def _launch(command: str, arguments: list[str], conf: Path | None) -> str | None:
    """Hydra parses the arguments of these commands."""
    if _sweeps_user_code_here(command, arguments):
        from lrsweep.workers.starting import preload

        preload()

    from lrsweep.launch.entry import launch
    from lrsweep.launch.origins import Caller

    caller = Caller(("python", "-m", "src.run"), conf) if conf else Caller()
    if command == "tune":
        from lrsweep.commands import tune

        outcome = tune.command(arguments, caller)
    elif command == "range-test":
        from lrsweep.commands.range_test import suggest_rates

        outcome = launch(arguments, caller, suggest_rates)
    else:
        outcome = launch(arguments, caller)
    return outcome.problem if outcome else None


def _sweeps_user_code_here(command: str, arguments: Sequence[str]) -> bool:
    """As far as can be told before Hydra has loaded. Then TensorFlow may load beside it.

    Not for a single run, where Hydra first sets variables that TensorFlow may read.
    """
    keys = [argument.partition("=")[0] for argument in arguments]
    if any("hydra/" in key or "scheduler" in key or key.startswith("--c") for key in keys):
        return False
    is_sweep = command == "tune" or not {"-m", "--multirun"}.isdisjoint(keys)
    return is_sweep and any(".py:" in argument for argument in arguments)
