"""Fixtures and ordering for the tests that run in the guest."""
import os

import pytest

pytest.register_assert_rewrite("harness.cmstat", "harness.collectd",
                               "harness.iproute2", "harness.read")

from harness import lab as guest  # noqa: E402


def pytest_collection_modifyitems(items):
    if os.environ.get("LAB_KERNEL") == "6.1":
        items[:] = [i for i in items if i.get_closest_marker("every_kernel")]
    # The driver is never unloaded, so the tests without it come first.
    items.sort(key=lambda item: "rxe0" in item.fixturenames)


@pytest.fixture(scope="session")
def prepared_guest():
    guest.prepare_guest()


@pytest.fixture(scope="session")
def rxe0(prepared_guest):
    guest.shell(f"add_device rxe0 {guest.ADDRESS}/24 {guest.ADDRESS6}/64")


@pytest.fixture
def bare_lab(prepared_guest):
    """A host without an RDMA device."""
    with guest.Lab() as lab:
        yield lab


@pytest.fixture
def lab(rxe0, bare_lab):
    """A host with one device, rxe0, and no ID."""
    return bare_lab
