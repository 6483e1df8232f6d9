"""A Windows machine under Wine, in a scratch folder: its files, and ways to start programs on it."""

import os
import pty
import shutil
import subprocess
import threading
from pathlib import Path

# Every path in the home then needs quoting.
USER = "Ann O'Lee"
LIMIT_SECONDS = 300


class Machine:
    def __init__(self, scratch: Path, build: Path, tools: Path) -> None:
        self.drive = scratch / "prefix/drive_c"
        self.home = self.drive / "users" / USER
        self.project = self.home / "my app"
        self.programs = self.home / "bin"
        self.environment = {
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HOME": str(scratch),
            "USER": USER,
            "WINEPREFIX": str(scratch / "prefix"),
            "WINEDEBUG": "-all",
            "WINEPATH": ";".join([self.spell(self.programs), f"Z:{tools}/powershell", f"Z:{tools}"]).replace("/", "\\"),
            "WINEDLLOVERRIDES": "winedbg.exe,winemenubuilder.exe=",
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "POWERSHELL_UPDATECHECK": "Off",
        }
        self.build = build
        # Under Wine, PowerShell does nothing unless it has a console. A terminal as stderr gives it one.
        screen, self.terminal = pty.openpty()
        threading.Thread(target=discard, args=[screen], daemon=True).start()

    def start(self) -> None:
        Path(self.environment["WINEPREFIX"]).mkdir()
        # Without these, Wine would offer to download Mono and Gecko.
        first = self.environment | {"WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe="}
        subprocess.run(["wineserver", f"-p{LIMIT_SECONDS}"], env=first, check=True)
        for command in (["wineboot", "--init"], ["winecfg", "-v", "win10"]):
            subprocess.run(["wine", *command], env=first, check=True, stderr=subprocess.DEVNULL)
        self.programs.mkdir()
        shutil.copy(self.build / "pack.exe", self.programs)
        shutil.copy(self.build / "bcryptprimitives.dll", self.drive / "windows/system32")
        self.project.mkdir()
        self.git("init", "-q")

    def stop(self) -> None:
        """Ends the programs of this prefix, and no others."""
        for flag in ("-k", "-w"):
            subprocess.run(["wineserver", flag], env=self.environment, check=False)

    def spell(self, path: Path) -> str:
        return "C:\\" + "\\".join(path.relative_to(self.drive).parts)

    def git(self, *words: str) -> str:
        """Runs Linux's git in the project. The Windows side has none."""
        return subprocess.check_output(["git", *words], cwd=self.project, env=self.environment, text=True)

    def open(self, words: list[str], console: bool = False) -> subprocess.Popen[str]:
        return subprocess.Popen(
            ["wine", *words],
            cwd=self.project,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.terminal if console else subprocess.PIPE,
            encoding="utf-8",
        )

    def run(self, words: list[str], stdin: str = "", console: bool = False) -> str:
        """Returns what the program prints. It must succeed."""
        program = self.open(words, console)
        out, errors = program.communicate(stdin, timeout=LIMIT_SECONDS)
        assert program.returncode == 0, f"{words} exited with {program.returncode}:\n{out}\n{errors or ''}"
        return out

    def pack(self, *words: str, stdin: str = "", console: bool = False) -> str:
        return self.run([self.spell(self.programs / "pack.exe"), *words], stdin, console)

    def in_powershell(self, line: str, stdin: str) -> str:
        return self.run(["pwsh.exe", "-NoProfile", "-NonInteractive", "-Command", line], stdin, console=True)

    def in_cmd(self, line: str, stdin: str) -> str:
        # From a file, since Wine would escape the quotes in an argument.
        (self.drive / "line.cmd").write_text(f"@{line}\r\n")
        return self.run(["cmd", "/C", "C:\\line.cmd"], stdin)


def discard(screen: int) -> None:
    while os.read(screen, 4096):
        pass
