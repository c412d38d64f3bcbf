"""Runs code in a Python of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

PRELUDE = "import faulthandler; faulthandler.dump_traceback_later(240, exit=True)\n"


def start(code, **environment):
    inherited = {name: text for name, text in os.environ.items() if name != "NDX_ENGINE"}
    return subprocess.Popen(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(code)],
        cwd=Path(__file__).parents[1],
        env=inherited | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """What it printed. It must exit cleanly, with nothing on stderr."""
    output, errors = process.communicate()
    assert process.returncode == 0 and not errors, f"exit code {process.returncode}\n{errors}"
    return output.strip()


def run(code, **environment):
    return finish(start(code, **environment))
