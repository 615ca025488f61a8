# Shared by the scripts in this folder, which run from the top of the checkout.
PATH="$PATH:$HOME/.cargo/bin:/usr/sbin"
builder=$PWD/target/builder
mirror=$(scripts/debian-mirror.sh)

[ "$(id -u)" = 0 ] || { echo "$0 needs root, to build in a chroot" >&2; exit 1; }

triple_of() {
    case "$1" in
    arm64) echo aarch64-unknown-linux-gnu ;;
    armhf) echo armv7-unknown-linux-gnueabihf ;;
    *) echo "the architecture must be arm64 or armhf, not $1" >&2; return 1 ;;
    esac
}

# Runs a command in the trixie root, with the checkout at /src, cargo's downloads at /cargo and this machine's Rust at /rust.
in_builder() {
    if [ ! -d "$builder" ]; then
        rm -rf "$builder.partial"
        mkdir -p target
        local packages=(libc6-dev gcc make pkgconf{,:arm64,:armhf} libclang-dev
            gcc-aarch64-linux-gnu gcc-arm-linux-gnueabihf libc6-dev-{arm64,armhf}-cross libgphoto2-dev{,:arm64,:armhf}
            qemu-user qemu-system-arm genimage dosfstools mtools e2fsprogs xz-utils bzip2 device-tree-compiler)
        mmdebstrap --quiet --mode=root --variant=apt --architectures=amd64,arm64,armhf --skip=check/qemu \
            --include="${packages[*]}" trixie "$builder.partial" "$mirror" </dev/null
        mv "$builder.partial" "$builder"
    fi
    mkdir -p "${CARGO_HOME:-$HOME/.cargo}" "$builder"/{src,cargo,rust}
    unshare --mount sh -ec '
        root=$1 cargo=$2 rust=$3; shift 3
        mount --bind . "$root/src"; mount --bind "$cargo" "$root/cargo"; mount --bind "$rust" "$root/rust"
        mount --rbind /dev "$root/dev"; mount --rbind /proc "$root/proc"
        exec chroot "$root" env -i -C /src PATH=/rust/bin:/usr/bin:/usr/sbin HOME=/tmp CARGO_HOME=/cargo "$@"
    ' sh "$builder" "${CARGO_HOME:-$HOME/.cargo}" "$(rustc --print sysroot)" DEBIAN_MIRROR="$mirror" "$@"
}
