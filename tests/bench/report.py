"""Printing a case's figures."""

import os
from statistics import median

# A run at a smaller scale only shows that the scenes work.
ROUNDS = 3 if os.environ.get("SCALE", "1") == "1" else 1


def report(case, costs, *ratios):
    """`costs` are in milliseconds, by name. A ratio is "NAME/NAME"."""
    def ratio(names):
        above, below = names.split("/")
        return f"{names} {costs[above] / costs[below]:.2f}"

    print(case)
    print("    " + ", ".join(f"{name} {cost:,.{int(cost < 100)}f}"
                             for name, cost in costs.items()))
    if ratios:
        print("    " + ", ".join(map(ratio, ratios)))


def in_turns(measures, rounds=ROUNDS):
    """Medians of peers that take turns, as the emulator's speed drifts."""
    turns = [{name: measure() for name, measure in measures.items()}
             for _ in range(rounds)]
    return {name: median(turn[name] for turn in turns) for name in measures}


def compare(case, measures, *ratios):
    costs = in_turns(measures)
    report(case, costs, *ratios)
    return costs
