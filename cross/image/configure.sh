# Runs inside the image's root.
dpkg -i /tmp/orchardcam.deb >/dev/null

install -d -m 2750 -g orchardcam /var/lib/orchardcam-setup
ln -sf /var/lib/orchardcam-setup/orchardcam.toml /etc/orchardcam/orchardcam.toml
cp /usr/share/orchardcam/orchardcam.txt /boot/firmware
echo 'root=LABEL=orchardcam-root ro rootwait console=tty0 fsck.repair=yes panic=30' >/boot/firmware/cmdline.txt
# The hat's overlay does no harm without the hat, so there is nothing for a technician to turn on.
printf '%s\n' '' 'dtoverlay=rtc-hat' '[pi02]' 'dtoverlay=usb-host' '[all]' >>/boot/firmware/config.txt

systemctl --quiet enable orchardcam orchardcam-setup orchardcam-grow orchardcam-header
# Nothing here may wake the Pi or write to the card without need.
systemctl --quiet mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service \
    NetworkManager-wait-online.service sshd-keygen.service ssh.socket
mkdir -p /etc/systemd/system-generators
ln -s /dev/null /etc/systemd/system-generators/systemd-ssh-generator

# Every card is flashed from this image, so it holds no key and no identity, and nothing of the machine that built it.
rm -f /etc/ssh/ssh_host_* /var/lib/systemd/random-seed /var/lib/dbus/machine-id /etc/apt/apt.conf.d/99mmdebstrap
rm -rf /var/log/* /var/cache/apt/* /var/cache/ldconfig/* /etc/apt/sources.list
# A Pi without a clock starts from this time, which is late enough for most certificates.
touch /usr/lib/clock-epoch
: >/etc/machine-id
# DHCP sends this name, not the running one. Set-up writes it before the network starts.
ln -sf /run/orchardcam-setup/hostname /etc/hostname
ln -sf /run/NetworkManager/resolv.conf /etc/resolv.conf
