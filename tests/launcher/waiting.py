"""Polling, so that nothing sleeps for a guessed time."""

import time
from collections.abc import Callable


def wait_until[T](
    condition: Callable[[], T | None],
    what: str,
    *,
    timeout: float = 90,
    tolerate: tuple[type[Exception], ...] = (),
) -> T:
    """The first true value of `condition`. The timeout is generous, for loaded machines."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    last_error: Exception | None = None
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except tolerate as error:
            last_error = error
        time.sleep(pause)
        pause = min(pause * 2, 0.2)
    raise TimeoutError(f"waited {timeout} s for {what}") from last_error
