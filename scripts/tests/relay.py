#!/usr/bin/env python3
"""Stands in for textassay: notes each start, and once fails as `FAULT` says."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

notes = Path(os.environ["NOTES"])
(notes / f"start-{os.getpid()}").write_text(os.getenv("CUDA_VISIBLE_DEVICES", ""))
real = subprocess.Popen([os.environ["TEXTASSAY"], *sys.argv[1:]], stdin=subprocess.PIPE)
assert real.stdin
for number, line in enumerate(sys.stdin.buffer):
    # Whichever is first in the middle of a second batch fails, and names its node.
    if number == 750:
        with contextlib.suppress(FileExistsError):
            (notes / "fault").symlink_to(os.environ["NODE"])
            if os.environ["FAULT"] == "stall":
                sys.stdin.buffer.read()
            os.kill(os.getpid(), signal.SIGKILL)
    real.stdin.write(line)
    real.stdin.flush()
