"""Tells `cargo demo` what the application does, one JSON line per event."""

import json
from collections.abc import Callable


def section(title: str) -> None:
    _emit(section=title)


def step(what: str, action: Callable[[], object]) -> None:
    """Runs `action`, which returns a few words on its result or raises the driver's error."""
    try:
        _emit(step=what, result=str(action()))
    except Exception as error:
        # Drivers append details of their own, and keep the server's words in an attribute.
        details = getattr(error, "details", None) or {}
        _emit(step=what, error=details.get("errmsg") or getattr(error, "message", str(error)))


def _emit(**event: str) -> None:
    print(json.dumps(event), flush=True)
