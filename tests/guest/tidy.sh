#!/bin/sh
# Takes down whatever a test has built in the guest, and fails if something stays.

grep -qw iobench-guest /proc/cmdline || exit # never on a real machine

kill -9 -1 2>/dev/null
swapoff -a

is_clear() {
    for left in /sys/block/dm-* /sys/block/md*/slaves/* /sys/block/loop*/loop; do
        [ ! -e "$left" ] || return
    done
    left=$(grep ' /mnt' /proc/mounts) && return 1
    return 0
}

# Stacks come in any order, so each round takes what the last one has freed.
rounds=0
until is_clear; do
    rounds=$((rounds + 1))
    if [ $rounds -gt 20 ]; then
        echo "still there: $left" >&2
        exit 1
    fi
    awk '$2 ~ "^/mnt" { print $2 }' /proc/mounts | tac | xargs -r umount
    losetup --detach-all
    dmsetup remove_all
    [ ! -e /proc/mdstat ] || mdadm --stop --scan --quiet
done

for module in scsi_debug null_blk brd; do
    [ ! -e /sys/module/$module ] || rmmod $module || exit
done
cd /mnt && rm -rf ./* /tmp/* /dev/mapper/*-* /dev/vg*
