#!/usr/bin/env bash
# Cross-compiles for the given Debian architectures (arm64, armhf) into target/cross/TRIPLE/release.
# This machine's Rust runs in a Debian trixie root, so the programs suit trixie whatever this machine has. Needs root.
set -euo pipefail
cd "$(dirname "$0")/.."
. cross/common.sh

# Sets `settings` and `flags` for the triple. Where rustup has no standard library for it, cargo builds one.
find_standard_library() {
    settings=() flags=()
    if [ ! -d "$(rustc --print target-libdir --target "$triple")" ] && ! rustup target add "$triple" 2>/dev/null; then
        rustup component add rust-src
        settings=(RUSTC_BOOTSTRAP=1) flags=(-Zbuild-std)
    fi
    env "${settings[@]}" cargo fetch --locked --quiet --target "$triple" "${flags[@]}"
}

# Each triple has its own build folder, as a change of `settings` would otherwise compile the build scripts anew.
build() {
    in_builder env "${settings[@]}" CARGO_BUILD_BUILD_DIR="target/cross/build-$triple" \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
        CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_LINKER=arm-linux-gnueabihf-gcc \
        PKG_CONFIG_aarch64_unknown_linux_gnu=aarch64-linux-gnu-pkg-config \
        PKG_CONFIG_armv7_unknown_linux_gnueabihf=arm-linux-gnueabihf-pkg-config \
        cargo build --release --frozen --target "$triple" --target-dir target/cross "${flags[@]}" "$@"
}

cargo fetch --locked --quiet
for architecture in "$@"; do
    triple=$(triple_of "$architecture")
    find_standard_library
    if [ "$architecture" = arm64 ]; then
        build --package orchardcam --package orchardcam-capture
        continue
    fi
    build --package orchardcam
    # On armhf, trixie's time_t has 64 bits, and bindings to libgphoto2 that assume 32 corrupt the heap.
    # Only the helper gets these flags, as socket2 does not compile with them.
    settings+=(BINDGEN_EXTRA_CLANG_ARGS_armv7_unknown_linux_gnueabihf="-D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64"
        CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_RUSTFLAGS='--cfg libc_unstable_gnu_time_bits="64"')
    build --package orchardcam-capture
done
