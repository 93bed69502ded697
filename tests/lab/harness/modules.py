"""Unloading kernel modules."""
import subprocess
from pathlib import Path

from .wait import wait_until


def unload(module):
    """It is in use for as long as a read lasts."""
    wait_until(lambda: subprocess.call(["rmmod", module],
                                       stderr=subprocess.DEVNULL) == 0,
               f"{module} to be unloaded")


def unload_with_users(module):
    if Path("/sys/module", module).exists():
        for user in list(Path("/sys/module", module, "holders").iterdir()):
            unload_with_users(user.name)
        unload(module)
