#!/usr/bin/env python3
"""Runs a command in new user and mount namespaces in which every user is itself. Needs root.

`unshare --map-users` does the same from util-linux 2.40, which Debian 12 lacks.
"""

import subprocess
import sys
from pathlib import Path

WAIT_FOR_MAPS = 'echo; read -r _; exec "$@" </dev/null >&2'

command = ["unshare", "--user", "--mount", "sh", "-c", WAIT_FOR_MAPS, "sh", *sys.argv[1:]]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
    assert child.stdout is not None
    child.stdout.readline()
    for name in ("uid_map", "gid_map"):
        Path(f"/proc/{child.pid}/{name}").write_text("0 0 65536")
    child.communicate(b"\n")
sys.exit(child.returncode)
