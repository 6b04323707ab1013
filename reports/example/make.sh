#!/bin/sh
# Makes the example beside this script, on the emulated rotating test disk. Run it as root:
#
#   ./dev disk --rotating --filesystem ext4 reports/example/make.sh {}
#
# Without a folder to measure, it only draws the chart again.
set -eu

example=$(dirname "$(readlink -f "$0")")

# Under a host name of its own, so that the file does not name the machine.
measure() {
    unshare --uts sh -c 'hostname example && exec iobench "$@"' sh "$@" \
        --repeat 3 --time 2s --label 'emulated 5400 rpm disk' \
        --format table --csv "$example/emulated-disk.csv" .
}

if [ $# -gt 0 ]; then
    cd "$1"
    rm -f "$example/emulated-disk.csv"
    measure --pattern forward --size 32MB
    measure --pattern backward --size 32MB --prefetch 0,4,16,32,128,512
    measure --pattern ring --size 32MB --ring 256kB,1MB,4MB,16MB
    measure --pattern wal --size 64MB --batch 1,4,16,64
fi

page=$(mktemp)
iobench report "$example/emulated-disk.csv" --html "$page" --quiet
sed -n '/^<svg/,$p' "$page" | sed '/^<\/svg>/q' >"$example/prefetch.svg"
rm "$page"
