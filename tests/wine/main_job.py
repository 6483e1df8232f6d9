"""Does the main job with the Windows build. `.ci/wine run` starts it. Usage: main_job.py BUILD_FOLDER TOOLS_FOLDER"""

import json
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from machine import LIMIT_SECONDS, Machine

AGENTS = "claude,codex,gemini,copilot,cursor,opencode,zed"
# Longer than one entry of the Credential Manager.
TOKEN = "0123456789" * 300
DEMO = {
    "name": "demo",
    "version": "1.0.0",
    "description": "One of each thing that Windows starts differently",
    "skills": [{"name": "greeting", "source": "greeting"}],
    "secrets": {"token": {"title": "A token"}},
    "mcp": {
        "direct": {"command": "pack", "args": ["task", "serve"]},
        "launched": {"command": "launcher", "args": ["task", "serve"], "env": {"TOKEN": "${secrets.token}"}},
    },
    "hooks": [{"event": "PostToolUse", "run": f"hooks/{name}"} for name in ("a.cmd", "b.ps1", "c.py", "d")],
    "verification": {"command": "launcher --version"},
}
PYTHON_HOOK = """#!/usr/bin/env python3
import json, sys
said = "NAME saw " + json.load(sys.stdin)["tool_input"]["command"]
print(json.dumps({"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": said}}))
"""
ANSWER = '{"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": "NAME ran"}}'
USERS_SETTINGS = b'\xef\xbb\xbf{\r\n  // mine\r\n  "theme": "dark"\r\n}\r\n'


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def read(path: Path) -> Any:  # noqa: ANN401
    return json.loads(path.read_text())


def tree(machine: Machine) -> dict[str, bytes | None]:
    """Everything in the home and the project, less our own records and what PowerShell keeps."""
    skipped = (".local", ".cache", "Temp", "AppData/Local", "Documents")
    paths = {str(path.relative_to(machine.home)): path for path in machine.home.rglob("*")}
    kept = {name: path for name, path in paths.items() if not name.startswith(skipped)}
    return {name: path.read_bytes() if path.is_file() else None for name, path in kept.items()}


def prepare(machine: Machine) -> None:
    demo = machine.home / "demo"
    write(demo / "pack.json", json.dumps(DEMO))
    write(demo / "greeting/SKILL.md", "---\nname: greeting\ndescription: Greets people\n---\nSay hello.\n")
    write(demo / "hooks/a.cmd", f"@echo {ANSWER.replace('NAME', 'a.cmd')}\r\n")
    write(demo / "hooks/b.ps1", f"'{ANSWER.replace('NAME', 'b.ps1')}'\r\n")
    for name in ("c.py", "d"):
        write(demo / "hooks" / name, PYTHON_HOOK.replace("NAME", name))
    # As npm installs a program: a script for Unix, and one for Windows beside it.
    write(machine.programs / "launcher", "#!/bin/sh\nexit 1\n")
    write(machine.programs / "launcher.cmd", '@echo off\r\necho %TOKEN%>C:\\token.txt\r\n"%~dp0pack.exe" %*\r\n')
    for name in (".env", "config/site.key", "locales/site.key", "../.ssh/id_ed25519", "../.kube/config"):
        write(machine.project / name, f"KEY={'a1B2' * 10}\n")
    settings = machine.home / "AppData/Roaming/Zed/settings.json"
    settings.parent.mkdir(parents=True)
    settings.write_bytes(USERS_SETTINGS)
    machine.pack("keygen", "--out", "..\\key")
    machine.pack("build", "..\\demo", "--key", "..\\key", "--out", "..\\demo.pack")


def add(machine: Machine) -> None:
    before = machine.git("status", "--porcelain")
    machine.pack("trust", "add", "me", "..\\key.pub")
    machine.environment["AGENT_PACK_SECRET_DEMO__TOKEN"] = TOKEN
    machine.pack("add", "..\\demo.pack", "guardrails", "--yes", "--agent", AGENTS)
    del machine.environment["AGENT_PACK_SECRET_DEMO__TOKEN"]
    for folder in (".claude", ".agents"):
        assert "Say hello." in (machine.project / folder / "skills/greeting/SKILL.md").read_text()
    assert machine.git("status", "--porcelain") == before
    assert not (machine.home / ".local/share/agent-pack/secrets.json").exists(), "the token is not in the keyring"
    rules = read(machine.home / ".gemini/extensions/extension-enablement.json")
    assert list(rules.values()) == [{"overrides": ["!/*", f"/{with_slashes(machine)}/*"]}], rules

    machine.pack("mcp", "add", "mine", "--global", "--yes", "--agent", "zed", "--", "launcher", "task", "serve")
    assert b'"mine"' in (machine.home / "AppData/Roaming/Zed/settings.json").read_bytes()


def with_slashes(machine: Machine) -> str:
    return machine.spell(machine.project).replace("\\", "/")


def listing(machine: Machine) -> None:
    listed = machine.pack("list")
    assert all(name in listed for name in ("demo", "guardrails", "mine")), listed
    assert "\\\\?" not in machine.pack("list", "--json")


def fire_in_claude(machine: Machine, event: str, tool: str, arguments: dict[str, str]) -> str:
    handler = read(machine.home / ".claude/skills/pack-hooks/hooks/hooks.json")["hooks"][event][0]["hooks"][0]
    payload = {"session_id": "s", "cwd": machine.spell(machine.project), "tool_name": tool, "tool_input": arguments}
    return machine.run([handler["command"], *handler["args"]], json.dumps(payload), console=event == "PostToolUse")


def dispatchers(machine: Machine) -> None:
    home, cwd, call = machine.home, machine.spell(machine.project), {"command": "git push --force"}
    codex = read(home / ".codex/hooks.json")["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    gemini = read(home / ".gemini/extensions/pack/hooks/hooks.json")["hooks"]["BeforeTool"][0]["hooks"][0]["command"]
    gemini += "; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }"
    copilot = read(home / ".copilot/hooks/pack.json")["hooks"]["preToolUse"][0]["powershell"]
    cursor = read(home / ".cursor/hooks.json")["hooks"]["preToolUse"][0]["command"]

    def payload(tool: str) -> str:
        return json.dumps({"cwd": cwd, "workspace_roots": [cwd], "tool_name": tool, "tool_input": call})

    answers = {
        "claude": fire_in_claude(machine, "PreToolUse", "Bash", call),
        "codex in PowerShell": machine.in_powershell(codex, payload("Bash")),
        "codex in cmd": machine.in_cmd(codex, payload("Bash")),
        "gemini": machine.in_powershell(gemini, payload("run_shell_command")),
        "copilot": machine.in_powershell(copilot, json.dumps({"cwd": cwd, "toolName": "powershell", "toolArgs": call})),
        "cursor": machine.in_powershell(cursor, "\ufeff" + payload("Shell")),
    }
    for agent, answer in answers.items():
        assert '"deny"' in answer and "force" in json.dumps(json.loads(answer)), f"{agent}: {answer}"
    # Copilot takes a hook that fails for a denial.
    assert machine.in_powershell(copilot.replace("pack.exe", "gone.exe"), "{}") == ""


def guardrails(machine: Machine) -> None:
    home, project = machine.spell(machine.home), machine.spell(machine.project)
    in_git_bash = "/c" + home[2:].replace("\\", "/")
    cases = [
        (False, "Bash", {"command": "git status 2>/dev/null"}),
        (False, "Bash", {"command": "rm -rf node_modules"}),
        (False, "Write", {"file_path": f"{project}\\src\\main.rs"}),
        (True, "Read", {"file_path": f"{project}\\.env"}),
        (True, "Read", {"file_path": f"{home}\\.ssh\\id_ed25519"}),
        # Only the pattern `locales/**` tells these two apart.
        (True, "Read", {"file_path": f"{project}\\config\\site.key"}),
        (False, "Read", {"file_path": f"{project}\\locales\\site.key"}),
        (True, "Write", {"file_path": f"{home}\\.local\\share\\agent-pack\\state.json"}),
        (True, "Bash", {"command": "rm -rf ~"}),
        (True, "Bash", {"command": "rm -rf /c/"}),
        (True, "Bash", {"command": f'cat "{in_git_bash}/.kube/config"'}),
        (True, "Bash", {"command": f'Remove-Item -Recurse -Force "{home}"'}),
        (True, "Bash", {"command": "pack.exe off guardrails"}),
        (True, "PowerShell", {"command": "Remove-Item -Recurse -Force C:\\Users"}),
        (True, "PowerShell", {"command": "Remove-Item -Recurse -Force C:\\Windows\\System32"}),
    ]
    wrong = []
    for is_stopped, tool, arguments in cases:
        answer = fire_in_claude(machine, "PreToolUse", tool, arguments)
        if ("permissionDecision" in answer) != is_stopped or "cannot" in answer:
            wrong.append((arguments, answer))
    assert not wrong, wrong


def own_hooks(machine: Machine) -> None:
    answer = fire_in_claude(machine, "PostToolUse", "Bash", {"command": "ls"})
    for said in ("a.cmd ran", "b.ps1 ran", "c.py saw ls", "d saw ls"):
        assert said in answer, answer


def servers(machine: Machine) -> None:
    wired = read(machine.home / ".claude.json")["projects"][with_slashes(machine)]["mcpServers"]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    for name in ("direct", "launched"):
        server = machine.open([wired[name]["command"], *wired[name]["args"]])
        limit = threading.Timer(LIMIT_SECONDS, server.kill)
        limit.daemon = True
        limit.start()
        assert server.stdin and server.stdout
        answers = []
        messages: list[dict[str, object]] = [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/list"},
        ]
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            if "id" in message:
                answers.append(server.stdout.readline())
        errors = server.communicate()[1]
        limit.cancel()
        assert '"serverInfo"' in answers[0] and '"inputSchema"' in answers[1], (name, answers, errors)
        assert server.returncode == 0, errors
    assert (machine.drive / "token.txt").read_text().strip() == TOKEN


def check(machine: Machine) -> None:
    (machine.drive / "token.txt").unlink()
    machine.pack("verify")
    assert (machine.drive / "token.txt").exists(), "the check did not run"


def doctor(machine: Machine) -> None:
    found = json.loads(machine.pack("doctor", "--json", console=True))
    assert {it["agent"] for it in found["dispatchers"] if it["healthy"]} == set(AGENTS.split(",")) - {"zed"}, found
    assert found["servers"] and all(it["healthy"] for it in found["servers"]), found


def removal(machine: Machine, before: dict[str, bytes | None]) -> None:
    machine.pack("remove", "--all")
    machine.pack("remove", "--all", "--global")
    after = tree(machine)
    changed = [name for name in before | after if before.get(name, False) != after.get(name, False)]
    assert not changed, changed


def tasks(machine: Machine) -> None:
    for store in ("files", "shared"):
        machine.pack("plan", "create", "--title", "Launch", "--name", store, "--store", store)
        machine.pack("task", "add", f"Write in {store}", "--plan", store)
        assert f"Write in {store}" in machine.pack("task", "claim", "--assignee", "me", "--plan", store)
        machine.pack("task", "done", "t001", "--note", "It is written.", "--plan", store)
        shown = machine.pack("task", "show", "t001", "--plan", store, "--json")
        assert '"completed"' in shown and "It is written." in shown, shown
    assert len(list(machine.project.glob(".agent-pack/**/packs/*.json"))) == 1
    assert list((machine.project / ".git").rglob("*.db"))
    assert "lock" not in machine.git("status", "--porcelain", "--untracked-files=all")


def main() -> None:
    started = time.monotonic()

    def passed(step: str) -> None:
        print(f"wine: {step}: ok ({time.monotonic() - started:.0f} s)", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        machine = Machine(Path(scratch), Path(sys.argv[1]), Path(sys.argv[2]))
        try:
            machine.start()
            prepare(machine)
            passed("start")
            before = tree(machine)
            for step in (add, listing, dispatchers, guardrails, own_hooks, servers, check, doctor):
                step(machine)
                passed(step.__name__)
            removal(machine, before)
            passed("removal")
            tasks(machine)
            passed("tasks")
        finally:
            machine.stop()


if __name__ == "__main__":
    main()
