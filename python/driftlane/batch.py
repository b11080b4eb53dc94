"""Maps a reconstruction over files, time frames or AO2D directories, on this machine or a Dask cluster.

All workers must see the inputs and the output folder under the same paths.
"""

import functools
import hashlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

from . import _core, alice
from ._extras import require
from ._page_groups import page_groups
from ._paths import PathLike, blaming, is_url, write_text

__all__ = ["Outcome", "reconstruct"]

_Result = TypeVar("_Result")
_Status: TypeAlias = Literal["done", "skipped", "failed", "stale"]
_OWN_OPTIONS = ("-o", "--output", "--frame", "--list-frames", "--directory", "--device", "--threads", "--timing")


@dataclass(frozen=True)
class Outcome:
    """What became of one output.

    Attributes:
        inputs: The file or URL, or the page files that go together.
        part: The time frame's number or the directory's name; None for the whole.
        output: Where the result is, unless it failed.
        status: "skipped" means that the output was up to date. "stale" is one that an earlier run, which cut the
            input up differently, has left in the folder.
        message: Why it failed; else what damage the run left out, if any.
    """

    inputs: tuple[Path | str, ...]
    part: int | str | None
    output: Path
    status: _Status
    message: str = ""


@functools.cache
def _digest(file: Path, _fingerprint: tuple[int, ...]) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _program() -> str:
    """Changes with the code, which the version need not. It is the same for each copy of one build."""
    package = Path(_core.__file__).parent
    files = [Path(_core.__file__), _core.io.library_file(), *sorted(package.glob("*.py"))]
    return hashlib.sha256("".join(_digest(file, tuple(_fingerprint(file))) for file in files).encode()).hexdigest()


def _reco(words: Sequence[Path | str], folder: Path) -> subprocess.CompletedProcess[str]:
    """If it fails, its last line becomes the error."""
    command = [sys.executable, "-P", "-m", "driftlane", "reco", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode < 0:
        raise _core.Error(f"the run was ended by signal {-done.returncode}")
    if done.returncode > 0:
        raise _core.Error(done.stderr.strip().rpartition("\n")[2].removeprefix("driftlane: "))
    return done


def _fingerprint(path: Path | str) -> Any:
    """Changes when a file does, or any file of a folder."""
    if isinstance(path, str):
        with blaming(path, "cannot be read"):
            system, name = require("fsspec").url_to_fs(path)
            return [str(system.info(name).get(key)) for key in ("size", "mtime", "ETag")]
    if path.is_dir():
        return {file.name: _fingerprint(file) for file in sorted(path.iterdir()) if file.is_file()}
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.exists() else None


def _place(device: str | None, shares_cores: bool = False) -> list[str]:
    """Where jobs run side by side, as on each thread of a Dask worker, each keeps to one thread."""
    try:
        worker = sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        return ["--device", device or "cpu", *(["--threads", "1"] if shares_cores else [])]
    has_gpu = worker.state.total_resources.get("GPU", 0) > 0
    return ["--device", device or ("offload" if has_gpu else "cpu"), "--threads", "1"]


@dataclass(frozen=True)
class _Job:
    """It runs as a process of its own, so that no input can take a worker down."""

    inputs: tuple[Path | str, ...]
    options: tuple[str, ...]
    device: str | None
    shares_cores: bool
    suffix: str
    folder: Path
    scratch: Path
    working_folder: Path
    """Where relative paths in the options start."""
    part: int | str | None = None

    @property
    def stem(self) -> str:
        """The digest tells apart the many files that are named AO2D.root."""
        digest = hashlib.sha256(b"\0".join(map(os.fsencode, self.inputs))).hexdigest()[:10]
        return f"{Path(self.inputs[0]).stem}-{digest}"

    @property
    def output(self) -> Path:
        part = f"-frame{self.part}" if isinstance(self.part, int) else f"-{self.part}" if self.part else ""
        return self.folder / f"{self.stem}{part}{self.suffix}"

    def outcome(self, status: _Status, message: str = "") -> Outcome:
        return Outcome(self.inputs, self.part, self.output, status, message)

    def split(self) -> list["_Job"]:
        parts: Sequence[int | str] = alice.directories(self.inputs[0]) if str(self.inputs[0]).endswith(".root") else []
        if not parts:
            listed = _reco([*self.inputs, *self.options, "--list-frames"], self.working_folder).stdout
            parts = [int(number) for number in listed.split()]
        return [replace(self, part=part) for part in parts] or [self]

    def recipe(self) -> dict[str, Any]:
        """All that the output depends on. The device and the threads are not among it."""
        words = [*self.options, *(option.partition("=")[2] for option in self.options)]
        words += [word.rpartition("@")[0] for word in words]  # Conditions from a frame on.
        files = [*self.inputs, *(path for word in words if os.path.isfile(path := self.working_folder / word))]
        return {"program": _program(), "options": self.options, "files": {str(f): _fingerprint(f) for f in files}}

    def stamp(self, recipe: dict[str, Any], names: Iterable[str]) -> str:
        return json.dumps(recipe | {"outputs": {name: _fingerprint(self.folder / name) for name in names}}, indent=1)

    def make(self, scratch: Path) -> str:
        """Leaves the output's files in `scratch`, and returns the run's warnings."""
        output = scratch / self.output.name
        words = [*self.inputs, *self.options, *_place(self.device, self.shares_cores), "-o", output]
        if self.part is not None:
            words += ["--frame" if isinstance(self.part, int) else "--directory", str(self.part)]
        warnings = _reco(words, self.working_folder).stderr.strip()
        if not output.exists():
            raise _core.Error("with these options, the command writes no output")
        return warnings

    def run(self) -> Outcome:
        recipe = self.recipe()
        stamp = self.folder / ".stamps" / f"{self.output.name}.json"
        earlier: list[str] = []
        with suppress(FileNotFoundError, ValueError):  # A crash may have cut it short.
            earlier = list(json.loads(text := stamp.read_text())["outputs"])
            if text == self.stamp(recipe, earlier):
                return self.outcome("skipped")
        # A killed worker's process may live on, so each attempt writes where no other does.
        with tempfile.TemporaryDirectory(dir=self.scratch) as scratch:
            warnings = self.make(Path(scratch))
            names = sorted(os.listdir(scratch), key=lambda name: (name == self.output.name, name))
            for name in names:
                Path(scratch, name).replace(self.folder / name)
        for name in set(earlier) - set(names):  # Tables of a Parquet output that it has no longer.
            (self.folder / Path(name).name).unlink(missing_ok=True)
        write_text(stamp, self.stamp(recipe, names))
        return self.outcome("done", warnings)


def _attempt(action: Callable[[_Job], _Result], job: _Job) -> _Result | Outcome:
    try:
        return action(job)
    except (_core.Error, OSError) as error:
        note = "; the file of that name is from an earlier run" if job.output.exists() else ""
        return job.outcome("failed", f"{error}{note}")


def _stale(folder: Path, jobs: list[_Job]) -> Iterator[Outcome]:
    by_stem, current = {job.stem: job for job in jobs}, {job.output for job in jobs}
    for stamp in sorted(folder.glob(".stamps/*.json")):
        output = folder / stamp.stem
        job = by_stem.get(output.stem) or by_stem.get(output.stem.rpartition("-")[0])
        if job and output.suffix == job.suffix and output not in current and output.exists():
            yield Outcome(job.inputs, None, output, "stale", "an earlier run left it, and it repeats this run's data")


def _on_this_machine(
    action: Callable[[_Job], _Result], jobs: list[_Job], at_once: int | None
) -> Iterator[tuple[_Job, _Result | Outcome]]:
    """Jobs are processes, so threads that wait for them will do. A local Dask cluster would open sockets."""
    if at_once is None:
        yield from ((job, _attempt(action, job)) for job in jobs)
        return
    pool = ThreadPoolExecutor(at_once)
    try:
        futures = {pool.submit(_attempt, action, job): job for job in jobs}
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster(
    action: Callable[[_Job], _Result], jobs: list[_Job], client: Any
) -> Iterator[tuple[_Job, _Result | Outcome]]:
    distributed = require("distributed")
    futures = {client.submit(_attempt, action, job, pure=False): job for job in jobs}
    try:
        for future in distributed.as_completed(futures):
            try:
                yield futures[future], future.result()
            except distributed.KilledWorker:
                yield futures[future], futures[future].outcome("failed", "each worker that tried it died")
    finally:
        client.cancel(list(futures))


def _map(
    action: Callable[[_Job], _Result], jobs: list[_Job], client: Any, at_once: int | None, label: str | None
) -> list[_Result | Outcome]:
    results = _on_this_machine(action, jobs, at_once) if client is None else _on_cluster(action, jobs, client)
    finished = dict(require("tqdm.auto").tqdm(results, label, len(jobs), unit="job") if label else results)
    return [finished[job] for job in jobs]


def _groups(inputs: Iterable[PathLike | Sequence[PathLike]], options: Sequence[str]) -> list[tuple[Path | str, ...]]:
    def absolute(path: PathLike) -> Path | str:
        return str(path) if is_url(path) else Path(os.path.abspath(path))

    entries = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    given = [absolute(e) if isinstance(e, str | os.PathLike) else tuple(map(absolute, e)) for e in entries]
    if not all(given):
        raise _core.InputError("one of the inputs is an empty list")
    files = list(dict.fromkeys(entry for entry in given if isinstance(entry, Path)))
    together: dict[Any, tuple[Path, ...]] = page_groups(files, _core.io.frame_orbits(options)) if len(files) > 1 else {}
    return list(dict.fromkeys(entry if isinstance(entry, tuple) else together.get(entry, (entry,)) for entry in given))


def reconstruct(
    inputs: Iterable[PathLike | Sequence[PathLike]],
    folder: PathLike,
    options: Sequence[PathLike] = (),
    *,
    client: Any = None,
    at_once: int | None = None,
    split: bool = False,
    suffix: str = ".h5",
    device: str | None = None,
    progress: bool = True,
) -> list[Outcome]:
    """Runs `driftlane reco` on each input.

    An output is skipped if it was made from the same files, by their sizes and times, with the same options and
    code. A bad input gets a failed outcome, and the others go on.

    Args:
        inputs: Files, URLs of ROOT files, or pixel folders. Page files that share time frames go together, and so do
            those that are given as a list.
        folder: For the outputs, which are named after their inputs.
        options: Those of the command, as words: ["--set", "v0.cos_pa_min=0.99"].
        client: A `distributed.Client`. Without one, the jobs run on this machine, and no socket is opened.
        at_once: Without a client: so many jobs side by side, each on one thread. By default they run one after the
            other, each on all cores.
        split: Make an output for each time frame or AO2D directory, rather than for each input.
        suffix: The outputs' format: ".h5", ".root" or ".parquet".
        device: By default "offload" on a worker that has the resource GPU, and else "cpu".
        progress: Show a bar.

    Returns:
        An outcome for each output, in the order of the inputs.
    """
    if isinstance(options, str):
        raise _core.SettingError("options must be a list of words")
    words = tuple(map(str, options))
    for word in words:
        if (option := word.partition("=")[0]) in _OWN_OPTIONS:
            raise _core.SettingError(f"{option} cannot be among the options: each job gets its own")
    if at_once is not None and at_once < 1:
        raise _core.SettingError("at_once must be at least 1")
    _core.io.check_ending(f"NAME{suffix}")
    groups = _groups(inputs, words)
    folder = Path(folder).absolute()
    scratch = folder / f".partial-{secrets.token_hex(4)}"
    with blaming(folder, "cannot be written"):
        (folder / ".stamps").mkdir(parents=True, exist_ok=True)
        scratch.mkdir()
    try:
        jobs = [
            _Job(group, words, device, at_once is not None, suffix, folder, scratch, Path.cwd()) for group in groups
        ]
        outcomes: list[Outcome] = []
        if split:
            surveyed = _map(_Job.split, jobs, client, at_once, "surveying" if progress else None)
            outcomes = [failure for failure in surveyed if isinstance(failure, Outcome)]
            jobs = [job for parts in surveyed if isinstance(parts, list) for job in parts]
        outcomes += _map(_Job.run, jobs, client, at_once, "reconstructing" if progress else None)
        outcomes += _stale(folder, jobs)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    places = {group: place for place, group in enumerate(groups)}
    return sorted(outcomes, key=lambda outcome: places[outcome.inputs])
