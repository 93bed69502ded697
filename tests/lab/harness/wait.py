"""Waiting for conditions."""
import time

# Reached only by a test that fails, so it can suit the slowest machine.
PATIENCE = 120


def attempts(patience=PATIENCE):
    """Yields now and then until patience runs out."""
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        yield
        time.sleep(0.03)


def wait_until(condition, what, patience=PATIENCE):
    """Gives the condition's first true result."""
    for _ in attempts(patience):
        if result := condition():
            return result
    raise TimeoutError(f"waited in vain for {what}")
