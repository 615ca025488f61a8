#!/usr/bin/env bash
# Installs the built programs, the services and the example settings: on this machine, or under the given root.
# It keeps existing settings and data.
set -euo pipefail
cd "$(dirname "$0")/.."
root=${1:-}
install -D -t "$root/usr/bin" target/release/orchardcam target/release/orchardcam-capture
install -D -m 644 -t "$root/usr/lib/systemd/system" systemd/*.service
install -D -m 644 -t "$root/usr/lib/udev/rules.d" systemd/70-orchardcam.rules
install -D -m 644 -t "$root/usr/share/polkit-1/rules.d" systemd/50-orchardcam.rules
install -D -m 644 systemd/orchardcam.sysusers "$root/usr/lib/sysusers.d/orchardcam.conf"
systemd-sysusers ${root:+--root "$root"}
group=$(awk -F: '$1 == "orchardcam" { print $3 }' "$root/etc/group")
settings=$root/etc/orchardcam/orchardcam.toml
[ -e "$settings" ] || install -D -m 640 -g "$group" config/orchardcam.toml "$settings"
