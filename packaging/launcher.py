"""The wheel's command `agent-pack`, which `uvx agent-pack` and `pipx run agent-pack` look for. It starts `pack`."""

import os
import signal
import subprocess
import sys


def main() -> None:
    folder = os.path.dirname(os.path.realpath(sys.argv[0]))
    binary = os.path.join(folder, "pack.exe" if os.name == "nt" else "pack")
    try:
        if os.name == "nt":
            # Windows has no exec. Ctrl-C reaches `pack` too, which decides what it means.
            signal.signal(signal.SIGINT, lambda *_: None)
            sys.exit(subprocess.call([binary, *sys.argv[1:]]))
        # Python ignores this signal, and `pack` would inherit that.
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execv(binary, [binary, *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"error: cannot start `{binary}`: {error.strerror}\nhint: install agent-pack again")
