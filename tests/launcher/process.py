"""Child processes that never outlive their launcher."""

import contextlib
import os
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from signal import SIGKILL, Signals
from typing import Self

from launcher.cache import Command
from launcher.waiting import wait_until

# Its stdin is a pipe from the launcher, which closes however the launcher ends, SIGKILL included.
_WATCHDOG = 'read -r _ || kill -s KILL -- "-$0"'


class Process:
    """A running program, whose output is appended to `LOGS.out` and `LOGS.err`."""

    def __init__(self, command: Command, logs: Path, env: Mapping[str, str] | None = None) -> None:
        self.name = logs.name
        self._stdout = logs.with_name(f"{logs.name}.out")
        self._stderr = logs.with_name(f"{logs.name}.err")
        self._command, self._env = command, env
        self.start()

    def start(self) -> None:
        """Starts the program, or after `stop` starts it again."""
        with self._stdout.open("ab") as stdout, self._stderr.open("ab") as stderr:
            self._child = subprocess.Popen(
                self._command,
                env={**os.environ, **(self._env or {})},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        self.pid = self._child.pid
        self._watchdog = subprocess.Popen(
            ["sh", "-c", _WATCHDOG, str(self.pid)], stdin=subprocess.PIPE, start_new_session=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def stdout(self) -> str:
        return self._stdout.read_text(errors="replace")

    def stderr(self) -> str:
        return self._stderr.read_text(errors="replace")

    def wait_until(
        self,
        ready: Callable[[], object],
        *,
        timeout: float = 90,
        tolerate: tuple[type[Exception], ...] = (),
    ) -> None:
        """Polls `ready`, and fails with the program's last words if it ends or never gets there."""
        try:
            wait_until(
                lambda: not self.running or ready(), self.name, timeout=timeout, tolerate=tolerate
            )
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self._last_words()}") from error
        if not self.running:
            status = self._child.returncode
            raise RuntimeError(f"{self.name} ended with status {status}:\n{self._last_words()}")

    def signal(self, number: Signals) -> None:
        self._child.send_signal(number)

    def wait(self, timeout: float = 90) -> int:
        """The exit status, once the program has ended."""
        return self._child.wait(timeout)

    def stop(self, number: Signals = SIGKILL) -> int:
        """Ends the program and its own children. By default at once, as its data is disposable."""
        if self.running:
            os.killpg(self.pid, number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.wait(30)
        if self.running:
            os.killpg(self.pid, SIGKILL)
        if self._watchdog.returncode is None:
            self._watchdog.communicate(b"stand down\n")
        return self.wait()

    def _last_words(self) -> str:
        return self.stdout()[-3000:] + self.stderr()[-3000:]
