#!/usr/bin/env bash
# Builds target/dist/orchardcam-BOARD.img.xz and its checksum. Needs root, and the board's package from `make deb`.
# BOARD is pi4 (also the Pi 3 and Zero 2 W) or pi2 (v1.1).
set -euo pipefail
cd "$(dirname "$0")/.."
board=${1:-pi4}
# The packages' scripts are ARM programs. They run under QEMU, registered in a user namespace so that nothing outlasts the build.
if [ -z "${ORCHARDCAM_IN_NAMESPACE:-}" ]; then
    . cross/common.sh
    in_builder true
    ORCHARDCAM_IN_NAMESPACE=1 exec cross/namespace.py "$0" "$board"
fi
. cross/common.sh

sources=("deb $mirror trixie main non-free-firmware" "deb $mirror trixie-updates main")
case "$board" in
pi4) architecture=arm64 kernel=linux-image-arm64 ;;
pi2) architecture=armhf kernel=linux-image-armmp ;;
*) echo "the board must be pi4 or pi2, not $board" >&2; exit 2 ;;
esac
work=target/image-$board
base=$work/base root=$work/root
mkdir -p "$work" target/dist

mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc
qemu=qemu-$([ $architecture = arm64 ] && echo aarch64 || echo arm)
sed "s|/usr/libexec/qemu-binfmt/[^:]*|$builder/usr/bin/$qemu|" "$builder/usr/share/qemu/binfmt.d/$qemu.conf" >/proc/sys/fs/binfmt_misc/register

# Debian's part takes minutes, so it is kept; delete the work folder to take in Debian's updates.
if [ ! -d "$base" ]; then
    packages=("$kernel" raspi-firmware firmware-brcm80211 systemd-sysv systemd-timesyncd udev dbus polkitd kmod e2fsprogs fdisk
        cloud-guest-utils network-manager wpasupplicant modemmanager ppp usb-modeswitch usbutils openssh-server ca-certificates
        libgphoto2-6t64 avahi-daemon i2c-tools gpiod)
    rm -rf "$base.partial"
    mmdebstrap --quiet --mode=root --variant=apt --architectures=$architecture --skip=check/qemu --include="${packages[*]}" \
        --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
        --setup-hook='mkdir -p "$1/boot/firmware"' --setup-hook='sync-in cross/image/early /' \
        trixie "$base.partial" "${sources[@]}" </dev/null
    mv "$base.partial" "$base"
fi

rm -rf "$root" "$work"/{tmp,images}
cp -a "$base" "$root"
cp -r --no-preserve=ownership cross/image/overlay/. "$root"
cp target/dist/orchardcam_*_$architecture.deb "$root/tmp/orchardcam.deb"
mkdir -p "$root/boot/firmware/overlays"
for overlay in cross/image/overlays/*.dts; do
    in_builder dtc -@ -I dts -O dtb -o "$root/boot/firmware/overlays/$(basename "$overlay" .dts).dtbo" "$overlay"
done
cp cross/image/configure.sh "$root/tmp"
chroot "$root" env -i PATH=/usr/bin:/usr/sbin sh -e /tmp/configure.sh
rm -f "$root"/tmp/*

in_builder genimage --config cross/image/genimage.cfg --rootpath "$root" --tmppath "$work/tmp" --outputpath "$work/images" --loglevel 0
rm -rf "$work/tmp"
image=orchardcam-$board.img.xz
xz -T0 -"${XZ_LEVEL:-3}" <"$work/images/card.img" >"target/dist/$image"
(cd target/dist && sha256sum "$image" | tee "$image.sha256")
