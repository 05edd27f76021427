"""A stretch of network that can be cut or stalled in the middle of a message."""

import asyncio
import contextlib
import threading

from launcher.ports import HOST, free_port
from launcher.waiting import wait_until


class Link:
    """Carries connections from `port` to `target`. With `tls`, it ends TLS for the target."""

    def __init__(self, target, port=None, tls=None):
        self.port = port or free_port()
        self.address = f"{HOST}:{self.port}"
        self._target = target.split(":")
        self._tls = tls
        self._faults = {}
        self._flowing = asyncio.Event()
        self._closing = asyncio.Event()
        self._listening = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve()], daemon=True)

    def __enter__(self):
        self._thread.start()
        assert self._listening.wait(60)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def cut(self, direction):
        """Drops the last byte of the next `requests` or `replies`, and ends that connection."""
        self._strike(direction, "cut")

    @contextlib.contextmanager
    def stalled(self, direction, provoke=lambda: None):
        """Holds that byte back instead, until the block is left."""
        self._flowing = flowing = asyncio.Event()
        self._strike(direction, "stall", provoke)
        try:
            yield
        finally:
            self._loop.call_soon_threadsafe(flowing.set)

    def _strike(self, direction, fault, provoke=lambda: None):
        self._faults[direction] = fault
        provoke()
        wait_until(lambda: direction not in self._faults, f"{direction} to {fault}")

    async def _serve(self):
        self._loop = asyncio.get_running_loop()
        server = await asyncio.start_server(self._join, HOST, self.port, ssl=self._tls)
        self._listening.set()
        await self._closing.wait()
        server.close()

    async def _join(self, from_client, to_client):
        with contextlib.closing(to_client), contextlib.suppress(OSError, asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection(*self._target)
            await asyncio.gather(
                self._carry("requests", from_client, to_server),
                self._carry("replies", from_server, to_client),
            )

    async def _carry(self, direction, source, sink):
        with contextlib.closing(sink), contextlib.suppress(OSError):
            while data := await source.read(1 << 16):
                flowing = self._flowing
                if fault := self._faults.pop(direction, None):
                    sink.write(data[:-1])
                    if fault == "cut":
                        return
                    await flowing.wait()
                    data = data[-1:]
                sink.write(data)
                await sink.drain()
