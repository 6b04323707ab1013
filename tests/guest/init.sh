#!/bin/dash
# The guest's first process: loads the drivers, then runs what machine.py sends.
[ $$ = 1 ] || exit
set -e # if it ends, so does QEMU
export PATH=/bin:/usr/bin HOME=/tmp DM_DISABLE_UDEV=1 MDADM_NO_UDEV=1 LVM_SUPPRESS_FD_WARNINGS=1

/bin/busybox mkdir -p /dev /proc /sys /tmp /run /mnt /sbin /usr/bin /etc/lvm
/bin/busybox --install -s /usr/bin
ln -s dash /bin/sh
ln -s /bin/busybox /sbin/modprobe
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tmpfs tmpfs /tmp
cat >/etc/lvm/lvm.conf <<END
activation { udev_sync=0 udev_rules=0 monitoring=0 }
devices { obtain_device_list_from_udev=0 }
global { thin_check_executable="" }
backup { backup=0 archive=0 }
END

modprobe nvme poll_queues=1
# Some kernels have some of these built in.
modprobe -a crc32c_generic virtio_pci virtio_console virtio_blk virtio_scsi sd_mod ahci \
    megaraid_sas mptsas xhci_pci usb_storage loop dm_mod ext4 || :

until port=$(ls /dev/vport*p1 2>/dev/null); do
    sleep 0.1
done
cd /tmp
# A port can be opened only once.
exec 3<>"$port"
echo ready >&3
exec sh <&3 >&3 3>&-
