"""Tests on real kernel drivers, in a QEMU guest. Run them with ./dev test guest."""
