"""Each case returns its rows. A timed command must succeed, and what it did is checked once."""

from __future__ import annotations

import json
import os
import statistics
from collections.abc import Callable

import bridge
import work
from harness import Bench, Row, Site, spell, versus

AGENTS = "claude,codex,gemini,opencode,copilot"


def expect(site: Site, script: str, count: int) -> None:
    found = len(site.sh(script).splitlines())
    if found != count:
        raise RuntimeError(f"`{script}` gave {found} lines, not {count}")


def before_remove(site: Site, add: str, files: int) -> str:
    """The pause lets the disk finish freeing what the run before has deleted."""
    return f"sleep {0.1 + files / 1000}; {site.afresh}; {add}; sync"


def installing(bench: Bench) -> list[Row]:
    site = bench.site()
    source = work.skills(site.folder / "kit", count=17, files=400, file_bytes=31_300)
    adds = {"pack": f"pack add {source} {work.signed(site, [source])} --agent {AGENTS}"}
    if bench.has_peers:
        adds["skills"] = f"skills add {source} -y -s '*' -a claude-code codex gemini-cli opencode github-copilot"
        adds["apm"] = f"apm install {source} --target {AGENTS}"
    removes = {"pack": "pack remove kit", "skills": "skills remove --all"}
    wired = "find -L .claude/skills .agents/skills -name '*.md' 2>/dev/null || true"
    added, listed, removed = {}, {}, {}
    for tool, command in adds.items():
        runs = {"pack": 30, "skills": 8, "apm": 3}[tool]
        added[tool] = site.time(command, runs, f"{site.afresh}; sync")
        expect(site, wired, 800)
        if tool in removes:
            listed[tool] = site.time(f"{tool} list", runs * 5)
            removed[tool] = site.time(removes[tool], runs, before_remove(site, command, 400))
            expect(site, wired, 0)
    added["`cp -r`"] = site.time(f"cp -r {source} copy", 30, f"{site.afresh}; sync")
    return [
        versus("Add 17 signed skills (400 files, 12 MB) to five agents", added.pop("pack"), added, 20),
        versus("`list`", listed.pop("pack"), listed, 50),
        versus("`remove`", removed.pop("pack"), removed, 10),
    ]


def hook(bench: Bench) -> list[Row]:
    site, rows = bench.site(), []
    payload = site.folder / "payload.json"
    command = "pack hook claude PreToolUse"
    others = [str(work.skills(site.folder / f"p{number}", 1, 1, 0)) for number in range(49)]
    for label, sources in [("", ["guardrails"]), (", among 50 packs", others)]:
        site.sh(f"pack add {' '.join(sources)} --allow-unsigned --agent claude")
        for line, denials in [("git push --force", 1), ("cd src && cargo test --lib 2>&1 | tail -n 20", 0)]:
            call = {"session_id": "s", "cwd": str(site.project), "tool_name": "Bash", "tool_input": {"command": line}}
            payload.write_text(json.dumps(call))
            expect(site, f"{command} < {payload}", denials)
        # In turns, since the speed of a shared machine drifts.
        turns = [[site.time(timed, 200, stdin=payload) for timed in (command, "/bin/true")] for _ in range(10)]
        own, floor = (statistics.median(times) for times in zip(*turns, strict=True))
        rows.append(Row(f"Pre-tool hook with `guardrails`{label}", spell(own), f"`/bin/true` {spell(floor)}",
                        f"{own / floor:.2f}× that", "3×", own <= 3 * floor))
    return rows


def time_done(site: Site, count: int) -> float:
    task = f"big/t{count // 2 + 1}"
    return site.time(f"pack task done {task} --assignee me", 200, f"pack task start {task} --assignee me")


def tasks(bench: Bench) -> list[Row]:
    site = bench.site()
    work.pack_tasks(site, 1000)
    expect(site, "pack task list | grep Step", 1000)
    own = site.time("pack task list", 200), time_done(site, 1000)
    listed, done = {}, {}
    for name, make, listing, closing, reopening in [
        ("Backlog.md", work.backlog_tasks, "backlog task list --plain", "backlog task edit 501 -s Done",
         "backlog task edit 501 -s 'To Do'"),
        ("beads_rust", work.beads_tasks, "br list --limit 0", "br close b-501", "br reopen b-501 || true"),
    ] if bench.has_peers else []:
        site = bench.site()
        make(site, 1000)
        expect(site, f"{listing} | grep Step", 1000)
        listed[name], done[name] = site.time(listing, 15), site.time(closing, 15, reopening)
    return [versus("`task list`, 1,000 tasks", own[0], listed, 50),
            versus("`task done`, 1,000 tasks", own[1], done, 50)]


def tenfold(label: str, measure: Callable[[int], list[float]], sizes: tuple[int, int], names: list[str]) -> list[Row]:
    pairs = zip(names, measure(sizes[0]), measure(sizes[1]), strict=True)
    return [Row(f"{name}, {sizes[1]:,} {label}", spell(large), f"{sizes[0]:,} {label} {spell(small)}",
                f"{large / small:.1f}× the time", "10×", large <= 10 * small) for name, small, large in pairs]


def scale(bench: Bench) -> list[Row]:
    def of_packs(count: int, skills: int = 1, files: int = 5) -> list[float]:
        site = bench.site()
        sources = [work.skills(site.folder / f"p{n}", skills, files, 3000) for n in range(count)]
        add = f"pack add {' '.join(map(str, sources))} {work.signed(site, sources)} --agent {AGENTS}"
        return [site.time(add, 7, f"{site.afresh}; sync"),
                site.time("pack remove --all", 7, before_remove(site, add, count * files))]

    def of_tasks(count: int) -> list[float]:
        site = bench.site()
        work.pack_tasks(site, count)
        return [site.time("pack task list", 15), time_done(site, count), site.time("pack task claim", 200)]

    return [
        *tenfold("packs", of_packs, (10, 100), ["`add`", "`remove`"]),
        *tenfold("files", lambda files: of_packs(1, 17, files), (400, 4000), ["`add`", "`remove`"]),
        *tenfold("tasks", of_tasks, (10_000, 100_000), ["`task list`", "`task done`", "`task claim`"]),
    ]


def memory(bench: Bench) -> list[Row]:
    site = bench.site()
    source = work.skills(site.folder / "large", 1, 1, 0)
    for number, megabytes in enumerate([200, *[10] * 15, *[0.1] * 500]):
        (source / f"skills/large-0/{number}.bin").write_bytes(os.urandom(int(megabytes * 1e6)))
    trust, bundle = work.signed(site, [source]), site.folder / "large.pack"
    commands = {"build": f"pack build {source} --key {site.folder}/key --out {bundle}",
                "add": f"pack add {bundle} {trust} --agent {AGENTS}"}
    peaks = {name: site.peak_megabytes(command) for name, command in commands.items()}
    return [Row(f"Peak memory of `{name}`, a 400 MB bundle", f"{peak:.0f} MB", "", "", "64 MB", peak < 64)
            for name, peak in peaks.items()]


def restoring(bench: Bench) -> list[Row]:
    site = bench.site()
    sources = [work.skills(site.folder / f"p{number}", 1, 1, 0) for number in range(50)]
    trust = work.signed(site, sources)
    for source in sources:
        site.sh(f"cd {source}; git init -q; git add -A; git -c user.name=b -c user.email=b@b.test commit -qm 1")
    site.sh(f"pack add {' '.join(f'git+file://{source}' for source in sources)} {trust} --save --agent {AGENTS}")
    # The first run after a change is a full one, and so is every run with `--json`.
    site.sh("sleep 2; pack install")
    return [Row("`pack install` with nothing to change, 50 packs", spell(site.time("pack install", 200))),
            Row("The same, comparing everything", spell(site.time("pack install --json", 30)))]


ALL: dict[str, Callable[[Bench], list[Row]]] = {
    "install": installing,
    "hook": hook,
    "tasks": tasks,
    "bridge": bridge.measure,
    "scale": scale,
    "memory": memory,
    "restore": restoring,
}
