#!/usr/bin/env bash
# Builds libgphoto2's virtual camera port into a folder. With IOLIBS set to that folder and VCAMERADIR
# to one with a JPEG, the system's own libgphoto2 sees a PTP camera that takes that photo.
set -euo pipefail
out=$(realpath -m "$1")
[ -f "$out/vusb.so" ] && exit
mirror=$("$(dirname "$0")/debian-mirror.sh")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Before 2.5.31 the port ignores VCAMERADIR, so take trixie's source, with package lists of our own.
echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
mkdir -p lists/partial
apt=(apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$work/lists"
    -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" source --download-only libgphoto2
tar -xf libgphoto2_*.orig.tar.?z

printf '#define HAVE_SYS_TIME_H 1\n#define HAVE_UNISTD_H 1\n' >config.h
port=$(echo libgphoto2-*/libgphoto2_port)
mkdir -p "$out"
"${CC:-cc}" -shared -fPIC -w -D_GPHOTO2_INTERNAL_CODE -DVCAMERADIR='"/nonexistent"' -I. -I"$port" \
    "$port/vusb/vusb.c" "$port/vusb/vcamera.c" -lgphoto2_port -o "$out/vusb.so"
