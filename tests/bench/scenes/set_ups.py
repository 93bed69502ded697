"""How fast connections are made with ReportEvents, and without.

An emulator's speed drifts by a third from second to second, which hides a cost
of a few percent. So this guest's clock counts instructions. It has one CPU, so
all that the kernel and collectd do for the events delays the connections.
"""

from measure import collectd
from report import in_turns
from stage import dial, scaled

HALF = "host"
GUEST_FLAG = "-d"


def rate(options, manner, count):
    """The time includes the read that counts the outcomes."""
    with collectd(10, options) as program:
        program.read()
        seconds = dial(manner, count)
        program.start_timing()
        return count / (seconds + program.read() / 1000)


def set_ups_by_instructions():
    count = scaled(1000)
    for manner, words in ("whole", "with QPs"), ("bare", "with no QP"):
        dial(manner, count // 10 + 1)
        rates = in_turns({
            "off": lambda: rate("", manner, count),
            "on": lambda: rate("ReportEvents true", manner, count)})
        print(f"Connections made and closed one after another, {words}")
        print(f"    for 10^9 instructions: off {rates['off']:,.0f}, on "
              f"{rates['on']:,.0f}; on/off {rates['on'] / rates['off']:.3f}")


SCENES = [set_ups_by_instructions]
