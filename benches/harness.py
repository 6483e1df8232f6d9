"""Scratch machines, hyperfine, and the rows of the table."""

from __future__ import annotations

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path


def spell(milliseconds: float) -> str:
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:.2f} s"
    return f"{milliseconds:.{0 if milliseconds >= 20 else 1 if milliseconds >= 1 else 2}f} ms"


@dataclass
class Row:
    work: str
    own: str
    beside: str = ""
    result: str = ""
    target: str = ""
    is_met: bool = True

    def cells(self) -> tuple[str, ...]:
        verdict = self.target and f"{self.target}: {'met' if self.is_met else '**missed**'}"
        return self.work, self.own, self.beside, self.result, verdict


def versus(work: str, own: float, others: dict[str, float], factor: int) -> Row:
    """`pack` should be `factor` times as fast as the first of `others`, and ahead of every other peer."""
    beside = "; ".join(f"{name} {spell(time)}" for name, time in others.items())
    peers = [time for name, time in others.items() if not name.startswith("`")]
    if not peers:
        return Row(work, spell(own), beside)
    ratio = peers[0] / own
    is_met = ratio >= factor and min(peers) > own
    return Row(work, spell(own), beside, f"{ratio:.{1 if ratio < 20 else 0}f}× as fast", f"{factor}×", is_met)


@dataclass
class Cost:
    """What one run of a command takes. Times are in milliseconds."""

    median: float
    processor: float
    peak_megabytes: float


class Site:
    """An empty home, and a git project in which commands run."""

    def __init__(self, folder: Path, pack: Path) -> None:
        self.folder, self.project = folder, folder / "run/project"
        self.env = {"PATH": f"{pack.parent}{os.pathsep}{os.environ['PATH']}", "HOME": str(folder / "run/home"),
                    "AGENT_PACK_KEYRING": "off", "DO_NOT_TRACK": "1", "LANG": "C.UTF-8"}
        # The old folders are moved, not deleted: the file system's clean-up would be timed.
        self.afresh = (f"cd {folder}; [ ! -e run ] || mv run $(mktemp -d old.XXXXXX); "
                       "mkdir -p run/home; git init -q run/project; cd run/project")
        subprocess.run(["sh", "-ec", self.afresh], check=True, env=self.env)

    def sh(self, script: str) -> str:
        done = subprocess.run(["sh", "-ec", script], cwd=self.project, env=self.env, text=True,
                              stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            sys.exit(f"`{script[:300]}` failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout

    def cost(self, command: str, runs: int, prepare: str = "", stdin: Path | None = None) -> Cost:
        """`prepare` is a script that runs before each run, and may start `afresh`. A single run has no warm-up."""
        export = self.folder / "times.json"
        flags = [f"--runs={runs}", f"--warmup={max(1, runs // 10) if runs > 1 else 0}", f"--export-json={export}"]
        if stdin:
            flags.append(f"--input={stdin}")
        if prepare:
            flags.append(f"--prepare={shlex.join(['sh', '-ec', prepare])}")
        if self.afresh in prepare:
            command = f"env -C {self.project} {command}"
        self.sh(shlex.join(["hyperfine", "--shell=none", "--style=none", *flags, command]))
        result = json.loads(export.read_text())["results"][0]
        return Cost(median=statistics.median(result["times"]) * 1000,
                    processor=(result["user"] + result["system"]) * 1000,
                    peak_megabytes=max(result["memory_usage_byte"]) / 1e6)

    def time(self, command: str, runs: int, prepare: str = "", stdin: Path | None = None) -> float:
        """The median time by the clock, in milliseconds."""
        return self.cost(command, runs, prepare, stdin).median


@dataclass
class Bench:
    scratch: Path
    pack: Path
    peers: list[str]

    def site(self) -> Site:
        return Site(Path(tempfile.mkdtemp(dir=self.scratch)), self.pack)
