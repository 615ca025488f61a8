#!/usr/bin/env bash
# Installs what one kind of work needs on Debian, if it is missing: build, python, test, cross or bench.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="$PATH:$HOME/.cargo/bin"

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

packages() {
    local missing=()
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} = 0 ] && return
    as_root apt-get update -qq || echo "some package lists could not be fetched" >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Debian's own compiler is older than Cargo.toml asks for.
rust() {
    local needed have
    needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    have=$(rustc --version 2>/dev/null | cut -d' ' -f2) || true
    dpkg --compare-versions "${have:-0}" ge "$needed" && return
    if ! command -v rustup >/dev/null; then
        packages curl
        curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --default-toolchain none
    fi
    rustup toolchain install stable --component clippy,rustfmt
    rustup override set stable
}

case "$1" in
build)
    packages build-essential ca-certificates pkgconf libclang-dev libgphoto2-dev
    rust
    ;;
python)
    [ .venv/ready -nt tests/requirements.txt ] && [ .venv/ready -nt training/pyproject.toml ] && exit
    packages python3-venv
    python3 -m venv .venv
    .venv/bin/pip install -q uv
    .venv/bin/uv pip install -q --python .venv/bin/python -e training -r tests/requirements.txt
    touch .venv/ready
    ;;
test)
    packages chromium dbus debian-archive-keyring e2fsprogs fonts-dejavu-core iproute2 mmdebstrap modemmanager \
        openssl poppler-utils procps systemd-container xz-utils
    scripts/virtual-camera.sh target/virtual-camera
    ;;
cross)
    packages debian-archive-keyring device-tree-compiler mmdebstrap mtools e2fsprogs fdisk openssl python3 xz-utils
    ;;
bench)
    packages time
    # Without their dependencies, which would replace OpenCV with a build that needs a display.
    .venv/bin/uv pip install -q --python .venv/bin/python --no-deps ncnn pnnx ultralytics
    .venv/bin/uv pip install -q --python .venv/bin/python matplotlib onnxruntime openvino psutil pyyaml requests scipy
    ;;
esac
