"""The programs that the benchmark needs, installed once into a cache."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# beads itself needs a Dolt server, so its port to Rust stands for it.
VERSIONS = {"skills": "1.7.4", "apm-cli": "0.35.0", "cc-safety-net": "2.4.5", "backlog.md": "1.52.0",
            "beads_rust": "0.7.6"}
OF_CASE = {"install": ["skills", "apm-cli"], "hook": ["cc-safety-net"], "tasks": ["backlog.md", "beads_rust"]}
CACHE = Path(os.environ.get("PACK_TEST_TOOLS", Path.home() / ".cache/agent-pack-test-tools")) / "peers"
FOLDERS = [CACHE / "conda/bin", CACHE / "node_modules/.bin", CACHE / "bin", CACHE / "venv/bin"]


def describe(names: list[str]) -> str:
    return ", ".join(f"{name} {VERSIONS[name]}" for name in names) or "none"


def install(names: list[str]) -> str:
    """Install hyperfine and the peers `names`, and return a PATH that has them."""
    path = os.pathsep.join([*map(str, FOLDERS), os.environ["PATH"]])

    # beads_rust uses unstable features of Rust.
    environment = {**os.environ, "PATH": path, "RUSTC_BOOTSTRAP": "1"}

    def run(*words: str | Path) -> None:
        subprocess.run(words, check=True, env=environment, stdout=sys.stderr)

    def version(program: str) -> tuple[int, ...]:
        found = shutil.which(program, path=path)
        said = subprocess.check_output([found, "--version"], text=True) if found else ""
        return tuple(map(int, re.findall(r"\d+", said)[:2]))

    lacks_for_peers = bool(names) and (version("node") < (22, 20) or version("rustc") < (1, 96))
    if version("hyperfine") < (1, 19) or lacks_for_peers:
        if not shutil.which("micromamba"):
            sys.exit("put hyperfine 1.19, Node.js 22.20 and Rust 1.96, or later ones, on PATH")
        run("micromamba", "create", "-qy", "-p", CACHE / "conda", "-c", "conda-forge",
            "hyperfine", "nodejs=22", "rust=1.96")
    for name in names:
        wanted = VERSIONS[name]
        stamp = CACHE / f"{name}.version"
        if stamp.exists() and stamp.read_text() == wanted:
            continue
        if name == "apm-cli":
            run(sys.executable, "-m", "venv", CACHE / "venv")
            run(CACHE / "venv/bin/pip", "install", "--quiet", f"{name}=={wanted}")
        elif name == "beads_rust":
            run("cargo", "install", "--quiet", "--locked", "--no-default-features", "--root", CACHE, f"{name}@{wanted}")
        else:
            run("npm", "install", "--silent", "--save-exact", "--prefix", CACHE, f"{name}@{wanted}")
        stamp.write_text(wanted)
    return path
