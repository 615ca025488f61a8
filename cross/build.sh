#!/usr/bin/env bash
# Cross-compiles for the given Debian architectures (arm64, armhf) into target/cross/TRIPLE/release.
# The compiler runs in a Debian trixie root, so the programs suit trixie whatever this machine has. Needs root.
set -euo pipefail
cd "$(dirname "$0")/.."
. cross/common.sh

build() {
    local package=$1
    shift
    in_builder env "$@" \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
        CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_LINKER=arm-linux-gnueabihf-gcc \
        PKG_CONFIG_aarch64_unknown_linux_gnu=aarch64-linux-gnu-pkg-config \
        PKG_CONFIG_armv7_unknown_linux_gnueabihf=arm-linux-gnueabihf-pkg-config \
        cargo build --release --frozen --package "$package" --target "$triple" --target-dir target/cross
}

cargo fetch --locked --quiet
for architecture in "$@"; do
    triple=$(triple_of "$architecture")
    build orchardcam
    # On armhf, trixie's time_t has 64 bits, and bindings to libgphoto2 that assume 32 corrupt the heap.
    # Only the helper gets these flags, as socket2 does not compile with them.
    build orchardcam-capture \
        BINDGEN_EXTRA_CLANG_ARGS_armv7_unknown_linux_gnueabihf="-D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64" \
        CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_RUSTFLAGS='--cfg libc_unstable_gnu_time_bits="64"'
done
