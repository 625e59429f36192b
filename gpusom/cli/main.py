"""The `gpusom` command."""

import argparse
import atexit
import errno
import gc
import io
import logging
import sys
from collections.abc import Sequence

import yaml

from gpusom import __version__
from gpusom.errors import GpusomError

# Named here, as the benchmarks are slow to import.
BENCHMARKS = ("bmu", "train", "batch", "gtm", "sweep")
BENCHMARKS_OF_GAMES = ("games", "minimal", "memory", "learning", "category", "adaptive", "objects")


def main(arguments: Sequence[str] | None = None) -> None:
    """Bad input ends in one line and exit status 2."""
    if arguments is None:  # the process is ours, and garbage collection would spend a second on the libraries' objects
        gc.set_threshold(100_000)
        atexit.register(_skip_last_collection)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # as on stderr: a terminal may have no σ
    _show_log()
    try:
        if arguments[:1] == ["run"]:
            from gpusom.cli.hydra_app import run

            run(arguments[1:])
        else:
            options = _parser().parse_args(arguments)
            options.command(options)
    except GpusomError as error:
        print(f"gpusom: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        advice = "; free some space and run it again with the same out=" if error.errno == errno.ENOSPC else ""
        sys.exit(f"gpusom: {error}{advice}")
    except KeyboardInterrupt:
        print("gpusom: stopped; the same command with the same out= goes on from here", file=sys.stderr)
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("gpusom", description="Simulate how words emerge among agents with SOMs.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("run", help="run an experiment or a sweep; `gpusom run --help` lists the settings")
    report = commands.add_parser("report", help="redraw the figures and the report of an output folder")
    report.add_argument("folder")
    report.add_argument("measures", nargs="*", metavar="MEASURE", help="to print, and to add to the figures")
    report.add_argument(
        "--format", action="append", default=[], choices=["pdf", "svg"], help="also write each figure like this"
    )
    report.set_defaults(command=_report)
    repeat = commands.add_parser("repeat", help="run the settings stored in an output folder again")
    repeat.add_argument("folder")
    repeat.add_argument("settings", nargs="*", metavar="KEY=VALUE", help="out, device, engine or memory")
    repeat.set_defaults(command=_repeat)
    check = commands.add_parser("check", help="compare this machine's engines, and name its device and compilers")
    check.set_defaults(command=_check)
    bench = commands.add_parser("bench", help="time gpusom beside whichever other libraries are installed")
    bench.add_argument(
        "job",
        nargs="?",
        default="all",
        choices=[*BENCHMARKS, *BENCHMARKS_OF_GAMES, "all"],
    )
    bench.add_argument("--device", default="auto", help="auto takes a GPU if Triton can run on one")
    bench.add_argument("--threads", type=int, default=1, help="CPU threads for every contender (default: 1)")
    bench.add_argument(
        "--shape",
        action="append",
        help="bmu: NODESxFEATURES; train, batch, gtm: ROWSxCOLSxFEATURESxCOUNT; the games: AGENTSxRUNS",
    )
    bench.add_argument("--out", help="a folder for bench.json and bench.png (default: a new one in results/)")
    bench.set_defaults(command=_bench)
    return parser


def _check(options: argparse.Namespace) -> None:
    from gpusom.cli.check import check

    check()


def _bench(options: argparse.Namespace) -> None:
    from gpusom.bench.report import bench

    bench(options.job, options.device, options.threads, options.shape, options.out)


def _report(options: argparse.Namespace) -> None:
    from gpusom.cli.console import present
    from gpusom.reports.page import write_report
    from gpusom.sweeps.folder import Folder
    from gpusom.sweeps.result import Result

    result = Result.load(options.folder)
    folder = Folder(options.folder)
    printed = result.showing(options.measures) if options.measures else result
    with folder.locked():
        write_report(result, folder.path, options.measures, options.format)
    present(printed)
    if options.format:
        print(f"Figures: {folder.path / 'figures'}")


def _repeat(options: argparse.Namespace) -> None:
    from gpusom.cli.console import carry_out
    from gpusom.settings.revisions import change_since
    from gpusom.sweeps.folder import Folder

    changes = {"out": None, "device": "auto", "engine": "auto"}
    for key, _, value in (setting.partition("=") for setting in options.settings):
        try:
            changes[key] = value if key == "out" else yaml.safe_load(value)
        except yaml.YAMLError as error:
            raise GpusomError(f"cannot parse {key}={value}") from error
    folder = Folder(options.folder)
    plan, record = folder.read()
    plan = plan.with_execution(changes)
    paths = folder.inputs(record).find(plan.points)
    if change := change_since(record["revision"], plan.points):
        logging.getLogger("gpusom").warning("This release gives other results than those stored: %s.", change)
    carry_out(plan, ["repeat", options.folder, *options.settings], paths=paths)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # it would report all its objects as leaks
        gc.freeze()


def _show_log() -> None:
    log = logging.getLogger("gpusom")
    if not log.handlers:
        log.addHandler(_AboveTheBar())
        log.setLevel(logging.INFO)
        log.propagate = False


class _AboveTheBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(self.format(record), file=sys.stderr)
