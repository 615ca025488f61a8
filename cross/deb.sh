#!/usr/bin/env bash
# Packs built programs as target/dist/orchardcam_VERSION_ARCH.deb. The arguments are the architecture and the programs' folder.
set -euo pipefail
cd "$(dirname "$0")/.."
architecture=$1 programs=$2
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
umask 022
chmod 755 "$root"

install -D -t "$root/usr/bin" "$programs"/orchardcam{,-capture}
install -D -m 644 -t "$root/usr/lib/systemd/system" systemd/*.service
install -D -m 644 -t "$root/usr/lib/udev/rules.d" systemd/70-orchardcam.rules
install -D -m 644 -t "$root/usr/share/polkit-1/rules.d" systemd/50-orchardcam.rules
install -D -m 644 systemd/orchardcam.sysusers "$root/usr/lib/sysusers.d/orchardcam.conf"
install -D -m 644 -t "$root/usr/share/orchardcam" config/orchardcam.toml
install -D -m 644 LICENSE "$root/usr/share/doc/orchardcam/copyright"
install -m 644 -t "$root/usr/share/doc/orchardcam" docs/*.md
target/release/orchardcam package "$root/usr/share"
gzip -9n "$root"/usr/share/man/man1/*

install -D -t "$root/DEBIAN" cross/deb/{postinst,prerm,postrm}
glibc=$(grep -aoh 'GLIBC_2\.[0-9]*' "$root"/usr/bin/* | cut -d_ -f2 | sort -V | tail -n 1)
cat >"$root/DEBIAN/control" <<END
Package: orchardcam
Version: $version
Architecture: $architecture
Maintainer: orchardcam <root@localhost>
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: libc6 (>= $glibc), libgcc-s1, libgphoto2-6t64 | libgphoto2-6, ca-certificates, systemd | systemd-standalone-sysusers
Recommends: modemmanager, network-manager, polkitd, systemd-timesyncd, usbutils
Section: science
Priority: optional
Description: measures fruit on the tree and forecasts its size at harvest
 A daemon that fires a camera on a schedule, outlines and tracks each fruit and
 uploads its size, and the hub that receives the uploads and serves growers.
END
mkdir -p target/dist
dpkg-deb --root-owner-group -Zzstd -z9 --build "$root" "target/dist/orchardcam_${version}_$architecture.deb"
