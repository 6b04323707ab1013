"""One guest for each kernel of GUEST_KERNELS. Every test gets it with blank disks."""

import os
from collections.abc import Iterator
from typing import Any

import pytest

from tests.guest.machine import Guest

KERNELS = os.environ.get("GUEST_KERNELS", "6.1 6.12").split()


@pytest.fixture(
    scope="session",
    params=[pytest.param(kernel, marks=pytest.mark.xdist_group(kernel)) for kernel in KERNELS],
)
def machine(request: Any) -> Iterator[Guest]:
    cpus = sorted(os.sched_getaffinity(0))
    shared = Guest(request.param, cpus[KERNELS.index(request.param) % len(cpus)])
    yield shared
    shared.stop()


@pytest.fixture
def guest(machine: Guest) -> Iterator[Guest]:
    """After a hang, or a test that could not be cleared away, the next test gets a new boot."""
    if not machine.running:
        machine.boot()
    yield machine
    try:
        if machine.running:
            machine.reset()
    except BaseException:
        machine.stop()
        raise
