"""What ReportEvents costs, beside the same run without it."""

import re
import subprocess
import time
from pathlib import Path
from statistics import median

from measure import BUILD, collectd
from report import report
from stage import run_tool, scaled

HALF = "host"
ADDRESS = "192.0.2.1"
ON = "ReportEvents true"
MIB = 1 << 20
PAIRS = 9
PUTVAL = re.compile(r"PUTVAL bench/rdma_cm-(\S+) \S+ (.+):(.+)")


def started(options):
    program = collectd(10, options)
    program.read()
    return program


def dial(manner, count):
    """Gives seconds."""
    return float(run_tool("lab/dial", "dial", manner, ADDRESS, 7000, count))


def time_set_ups(options, manner, count):
    with started(options):
        return dial(manner, count)


def tracer_share(manner, count):
    """The time in the BPF programs, by the kernel's own clock, and that of the
    daemon, as a share of the time that the set-ups took."""
    switch = Path("/proc/sys/kernel/bpf_stats_enabled")
    with started(ON) as program:
        switch.write_text("1")
        seconds = dial(manner, count)
        switch.write_text("0")
        daemon = program.read() / 1000
        details = "".join(path.read_text() for path in Path(
            f"/proc/{program.process.pid}/fdinfo").iterdir())
    kernel = sum(map(int, re.findall(r"run_time_ns:\s*(\d+)", details))) / 1e9
    return kernel / seconds, daemon / seconds


def set_ups():
    count = scaled(300)
    for manner, words in ("whole", "with QPs"), ("bare", "with no QP"):
        dial(manner, count // 10 + 1)
        pairs = []
        for turn in range(scaled(PAIRS)):
            order = ("", ON) if turn % 2 else (ON, "")
            pairs.append({options: count / time_set_ups(options, manner, count)
                          for options in order})
        ratios = sorted(pair[ON] / pair[""] for pair in pairs)
        print(f"Connections made and closed one after another, {words}")
        print(f"    a second: off {median(p[''] for p in pairs):.0f}, "
              f"on {median(p[ON] for p in pairs):.0f}; on/off "
              f"{median(ratios):.3f} ({ratios[0]:.2f} to {ratios[-1]:.2f})")
        print("    of their time: the BPF programs {:.1%}, collectd {:.1%}"
              .format(*tracer_share(manner, count)))


def counters_after(program, moment):
    """The latest values, from a whole read that began after that time."""
    values = {}
    stamps = set()
    for line in program.process.stderr:
        if match := PUTVAL.match(line):
            if float(match[2]) > moment + 1:
                stamps.add(match[2])
            if len(stamps) == 2:
                return values
            values[match[1]] = float(match[3])
    raise RuntimeError("collectd ended")


def storm(case, counter, each, *commands):
    """Each of `commands` must add `each` to the counter."""
    with started("") as off, started(ON) as on:
        began = time.time()
        for process in [subprocess.Popen(
                [f"{BUILD}/tests/lab/{program}", "storm", *map(str, words)],
                stdout=subprocess.DEVNULL) for program, *words in commands]:
            if process.wait():
                raise RuntimeError(f"{process.args} failed")
        ended = time.time()
        values = counters_after(on, ended)
        made = each * len(commands)
        print(f"{case}, {made / (ended - began):,.0f} a second, Interval 10")
        print(f"    made {made:,}, counted {values.get(counter, 0):,.0f}, "
              f"lost {values['host/errors-events']:,.0f}; " + ", ".join(
                  f"{name} +{(on.memory(key) - off.memory(key)) / MIB:.1f} MiB"
                  for name, key in (("RSS", "VmRSS"), ("peak", "VmHWM"))))


def storms():
    count = scaled(100000)
    storm("IDs made and destroyed", "device-rxe0/connections-created", count,
          *(("makeids", "burst", ADDRESS, port, count) for port in (1, 2)))
    count = scaled(2000)
    storm("Refused attempts", "host/connections-failed-no_listener", count,
          *[("dial", "refused", ADDRESS, 7000, count)] * 4)
    count = scaled(1000)
    storm("Ends of connections", "host/connections-established", 2 * count,
          *(("dial", "bare", ADDRESS, 7000 + i, count) for i in range(4)))
    count = scaled(20000)
    storm("Attempts with no route", "host/connections-failed-unresolved",
          count, *[("dial", "unrouted", "198.18.0.1", 7000, count)] * 2)


def idle_tracer():
    costs = {}
    sizes = {}
    for name, options in ("on", ON), ("off", ""):
        with collectd(0.5, options) as program:
            program.reads(2)
            costs[name] = median(program.reads(21))
            sizes[name] = program.memory("VmRSS")
    report("An idle host", costs, "on/off")
    print(f"    RSS +{(sizes['on'] - sizes['off']) / MIB:.1f} MiB")


SCENES = [set_ups, storms, idle_tracer]
