#!/usr/bin/env bash
# Runs a command in the trixie root that has the cross compilers and QEMU. The checkout is its working folder.
set -euo pipefail
cd "$(dirname "$0")/.."
. cross/common.sh
in_builder "$@"
