"""Calling rdma-cmstat."""
import json
import os
import subprocess
from pathlib import Path

from .wait import PATIENCE

PROGRAM = Path(os.environ["BUILD"], "rdma-cmstat")


def cmstat(*arguments, status=0, **options):
    """Runs it, and checks that it writes UTF-8, and its exit status unless
    that is None."""
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run(
        [PROGRAM, *map(str, arguments)], stderr=subprocess.PIPE,
        encoding="utf-8", timeout=PATIENCE, **options)
    assert status in (result.returncode, None), (result.stdout, result.stderr)
    return result


def cmstat_ids(*arguments):
    return json.loads(cmstat("--json", *arguments).stdout)["ids"]


def cmstat_table(*arguments, **options):
    """The words of each line, the heading first."""
    lines = cmstat(*arguments, **options).stdout.splitlines()
    return [line.split() for line in lines]
