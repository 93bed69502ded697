"""What --from costs beside jq. It needs no guest.

    saved.py COMMAND [REPORTS]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

SAMPLE = Path(__file__).parents[1] / "lab/released/1.2/report.json"
IDS = 500


def write_reports(folder, count):
    report = json.loads(SAMPLE.read_text())
    row = next(row for row in report["ids"] if row["state"] == "connect")
    report["host"] = "HOST"
    report["ids"] = [row | {"id": number, "local_port": 30000 + number}
                     for number in range(IDS)]
    text = json.dumps(report, indent=2)
    paths = [Path(folder, f"node{number}") for number in range(count)]
    for path in paths:
        path.write_text(text.replace("HOST", path.name))
    return paths


def seconds_of(*command):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"bench: {command[0]} failed")
    return usage.ru_utime + usage.ru_stime


def main(command, count=2000):
    with tempfile.TemporaryDirectory() as folder:
        paths = write_reports(folder, int(count))
        count_rows = [command, "--group-by", "host", "--from"]
        ours, quarter, jq = map(median, zip(*[
            (seconds_of(*count_rows, *paths),
             seconds_of(*count_rows, *paths[::4]),
             seconds_of("jq", ".ids | length", *paths)) for _ in range(3)]))
    print(f"{count} reports of {IDS} IDs, in seconds of CPU: --from "
          f"{ours:.1f}, jq {jq:.1f}\n    {ours / jq:.2f} times jq, and "
          f"{ours / quarter:.2f} times a quarter of them")


if __name__ == "__main__":
    main(*sys.argv[1:])
