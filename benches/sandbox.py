"""What confinement adds: the same hook and the same server, with no sandbox, the default one, and a list of hosts."""

from __future__ import annotations

import json
import statistics

from harness import Bench, Row, spell

KINDS = {"none": ("--no-sandbox", None), "default": ("--sandbox", None), "hosts": ("", {"hosts": ["api.acme.dev"]})}


def measure(bench: Bench) -> list[Row]:
    sites = {kind: bench.site() for kind in KINDS}
    for kind, (flag, sandbox) in KINDS.items():
        site = sites[kind]
        hook = {"event": "PreToolUse", "run": "hook", "sandbox": sandbox}
        server = {"command": "true", "sandbox": sandbox}
        (site.folder / "demo").mkdir()
        (site.folder / "demo/hook").write_text('#!/bin/sh\nls "$AGENT_PACK_ROOT/../../.." >&2 || exit 2\n')
        manifest = {"name": "demo", "version": "1.0.0", "hooks": [hook], "mcp": {"demo": server}}
        (site.folder / "demo/pack.json").write_text(json.dumps(manifest))
        site.sh(f"pack add {site.folder}/demo --allow-unsigned --yes --agent claude {flag}")
        call = {"session_id": "s", "cwd": str(site.project), "tool_name": "Bash", "tool_input": {"command": "ls"}}
        (site.folder / "payload.json").write_text(json.dumps(call))
        # The hook objects exactly when it is kept out of pack's own folder.
        found = "" if kind == "none" else "deny"
        site.sh(f'test "$(pack hook claude PreToolUse < {site.folder}/payload.json | grep -o deny)" = "{found}"')
        (site.folder / "demo/hook").write_text("#!/bin/sh\n")
        site.sh(f"pack add {site.folder}/demo --allow-unsigned --yes")

    rows = []
    timed = [("a hook", "pack hook claude PreToolUse", 2), ("a server's start", "pack mcp demo/demo", 10)]
    for what, command, target in timed:
        # In turns, since the speed of a shared machine drifts.
        turns = [[site.time(command, 20, stdin=site.folder / "payload.json") for site in sites.values()]
                 for _ in range(45)]
        free, *confined = zip(*turns, strict=True)
        for label, times in zip(["The default sandbox", "A sandbox with a list of hosts"], confined, strict=True):
            added = statistics.median(time - base for time, base in zip(times, free, strict=True))
            beside = f"unconfined {spell(statistics.median(free))}"
            rows.append(Row(f"{label}, time added to {what}", spell(added), beside, "", f"{target} ms", added < target))
    return rows
