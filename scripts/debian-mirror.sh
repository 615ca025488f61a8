#!/usr/bin/env bash
# Prints the Debian mirror that this machine uses. A root with no package lists is told it in DEBIAN_MIRROR.
set -euo pipefail
echo "${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sort -u | sed -n 1p)}"
