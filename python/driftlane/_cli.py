"""The `driftlane` command: the compiled tool's commands, and those that need Python."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tomllib
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn

from . import _core, _tool, alice, batch
from ._extras import MissingExtraError, require
from ._files import convert, write
from ._paths import check_not_an_input
from ._report import report
from .table import Table

SUMMARIES = {
    "v0s": "Find the V0s in an AO2D or ESD file",
    "convert": "Copy tables between HDF5, ROOT and Parquet",
    "report": "Draw a result as one HTML page",
    "map": "Reconstruct many inputs, here or on a Dask cluster",
}


def warn(message: object) -> None:
    print(f"driftlane: {message}", file=sys.stderr)


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, epilog: str | None = None) -> None:
        super().__init__(f"driftlane {command}", description=SUMMARIES.get(command), epilog=epilog, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        warn(f"{message}; see --help")
        raise SystemExit(2)


def stage_settings(options: argparse.Namespace, sections: list[str]) -> str:
    """As a file's attribute holds them. The tool reads the options, so that they mean the same in every command."""
    words = [f"--{name}={value}" for name in ("preset", "config") if (value := getattr(options, name))]
    text = _tool.run([_tool.PROGRAM, "settings", *words, *(f"--set={change}" for change in options.set)]).stdout
    for change in options.set:
        if change.partition(".")[0].strip() not in ("v0", "cascade"):
            raise _core.SettingError(f"--set {change}: only v0 and cascade apply here; the field is --bz-tesla")
    values = tomllib.loads(text)
    return "".join(
        f"{part}.{name} = {json.dumps(value)}\n" for part in sections for name, value in values[part].items()
    )


def v0s_command(words: list[str]) -> int:
    parser = Parser("v0s")
    parser.add_argument("input", metavar="INPUT.root", type=Path)
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, required=True, help="A .root, .parquet or .h5 file")
    parser.add_argument("--bz-tesla", metavar="T", type=float, help="The field along +z; an AO2D needs it")
    parser.add_argument(
        "--keep", metavar="[NAME=]BRANCH", action="append", default=[], help="A column of the tracks to carry along"
    )
    parser.add_argument("--directory", metavar="DF_N", help="Only this directory of an AO2D")
    parser.add_argument("--until", choices=["v0s", "cascades"], default="v0s")
    parser.add_argument("--preset", metavar="CUTS", help="default, thesis or high_flux; --config overrides it")
    parser.add_argument("--config", metavar="FILE.toml", help="Settings, as 'driftlane settings' prints them")
    parser.add_argument("--set", metavar="KEY=VALUE", action="append", default=[], help="One setting")
    parser.add_argument("--device", metavar="NAME", default="cpu", help="A name from 'driftlane devices'")
    parser.add_argument("--threads", metavar="N", type=int, help="By default, one per core")
    options = parser.parse_args(words)
    check_not_an_input(options.output, filter(None, [options.input, options.config]))

    text = stage_settings(options, ["v0", "cascade"] if options.until == "cascades" else ["v0"])
    settings = tomllib.loads(text)
    place = {"device": options.device, "threads": options.threads}
    keep = {name.rpartition(".")[2]: branch or name for name, _, branch in (k.partition("=") for k in options.keep)}
    chunks = alice.iterate_v0s(
        options.input,
        _core.V0Finder(**settings["v0"], **place),
        _core.CascadeFinder(**settings["cascade"], **place) if "cascade" in settings else None,
        bz_tesla=options.bz_tesla,
        keep=keep,
        directory=options.directory,
    )
    n_rows: Counter[str] = Counter()
    fields: set[float] = set()
    n_skipped = 0

    def counted() -> Iterator[dict[str, Table]]:
        nonlocal n_skipped
        for chunk in chunks:
            n_rows.update({name: len(table) for name, table in reversed(chunk.items())})
            fields.update(chunk["collisions"].bz_tesla.tolist())
            n_skipped += len(chunk["v0s"].skipped_tracks)
            yield chunk

    write(options.output, counted(), attributes={"settings": text})
    if fields:
        print("field", " to ".join(dict.fromkeys(f"{field:.4g}" for field in (min(fields), max(fields)))), "T")
    for name, count in n_rows.items():
        print(f"  {name:<12}{count:>10}")
    if n_skipped > 0:
        warn(f"{options.input}: left out {n_skipped} of the tracks as unusable")
    print("wrote", options.output)
    return 0


def convert_command(words: list[str]) -> int:
    parser = Parser("convert")
    parser.add_argument("input", metavar="INPUT", help="A .h5, .root or .parquet file of driftlane's tables")
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help="Its ending names the format")
    parser.add_argument("--tables", metavar="TABLE[/COLUMN],...", help="By default, all")
    options = parser.parse_args(words)
    convert(options.input, options.output, options.tables.split(",") if options.tables else None)
    print("wrote", options.output)
    return 0


def report_command(words: list[str]) -> int:
    parser = Parser("report")
    parser.add_argument("inputs", metavar="FILE", nargs="+", help="A result; then others, for the tables that it lacks")
    parser.add_argument("-o", "--output", metavar="OUT.html", help="By default, the first file's name with .html")
    options = parser.parse_args(words)
    output = options.output or Path(options.inputs[0]).with_suffix(".html")
    report(options.inputs, output)
    print("wrote", output)
    return 0


def map_command(words: list[str]) -> int:
    parser = Parser("map", "Options for 'reco', or with ROOT files for 'v0s', come last, after --.")
    parser.add_argument("inputs", metavar="INPUT", nargs="+")
    parser.add_argument("-o", "--output", metavar="FOLDER", required=True)
    parser.add_argument("--split", action="store_true", help="An output for each time frame or AO2D directory")
    parser.add_argument("--format", choices=["h5", "root", "parquet"], default="h5")
    parser.add_argument("--device", metavar="NAME", help="By default, offload on workers with the resource GPU")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--scheduler", metavar="ADDRESS", help="Of a running Dask cluster")
    where.add_argument("--jobs", metavar="N", type=int, help="Jobs at once on this machine; by default, one per core")
    end = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:end])
    if options.jobs is not None and options.jobs < 1:
        parser.error("--jobs must be at least 1")

    with ExitStack() as stack:
        client = stack.enter_context(require("distributed").Client(options.scheduler)) if options.scheduler else None
        outcomes = batch.reconstruct(
            options.inputs,
            options.output,
            words[end + 1 :],
            client=client,
            at_once=options.jobs or len(os.sched_getaffinity(0)),
            split=options.split,
            suffix=f".{options.format}",
            device=options.device,
        )
    for outcome in outcomes:
        if outcome.status == "failed":
            warn(f"{outcome.output.name} failed: {outcome.message}")
        elif outcome.status == "stale":
            warn(f"{outcome.output.name}: {outcome.message}")
        elif outcome.message:
            print(outcome.message, file=sys.stderr)
    counts = Counter(outcome.status for outcome in outcomes)
    print(f"{counts['done']} done, {counts['skipped']} up to date, {counts['failed']} failed; see {options.output}")
    return 1 if counts["failed"] > 0 else 0


def tool_words(words: list[str]) -> list[str]:
    """The demo prints its commands under the name that comes first, so that must be one that the user can type."""
    return ["driftlane" if Path(sys.argv[0]).name == "driftlane" else os.path.relpath(_tool.PROGRAM), *words]


def run_tool(words: list[str]) -> int:
    return subprocess.run(tool_words(words), executable=_tool.PROGRAM, check=False).returncode


def demo_command(words: list[str]) -> int:
    status = run_tool(["demo", *words])
    if status != 0 or {"-h", "--help"} & set(words):
        return status
    parser = Parser("demo")
    parser.add_argument("-o", "--output", type=Path, default="demo")
    folder = parser.parse_known_args(words)[0].output
    try:
        report([folder / name for name in ("tpc_reco.h5", "tpc.h5", "pixel_reco.h5")], folder / "report.html")
    except MissingExtraError as error:
        print(f"\nThere are no pictures: {error}")
    else:
        print(f"\nThe pictures are in {folder / 'report.html'}")
    return 0


def help_command(_words: list[str]) -> int:
    print(_tool.run([_tool.PROGRAM, "--help"]).stdout.rstrip())
    for command, summary in SUMMARIES.items():
        print(f"  {command:<28}{summary}")
    return 0


COMMANDS = {
    "v0s": v0s_command,
    "convert": convert_command,
    "report": report_command,
    "map": map_command,
    "demo": demo_command,
    "-h": help_command,
    "--help": help_command,
}


def main() -> int:
    words = sys.argv[1:]
    if not words or words[0] not in COMMANDS:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the tool would inherit that.
        os.execv(_tool.PROGRAM, tool_words(words))
    warnings.showwarning = lambda message, *_place, **_keywords: warn(message)
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))  # So that temporaries are removed.
    try:
        return COMMANDS[words[0]](words[1:])
    except (_core.Error, MissingExtraError, OSError) as error:
        warn(error)
    except MemoryError:
        warn("out of memory")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 1
