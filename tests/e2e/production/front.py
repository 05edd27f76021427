"""A gateway in front of one database, and its clients."""

from contextlib import ExitStack

import yaml

from launcher.gateway import Gateway
from launcher.ports import HOST


class Front(ExitStack):
    """`settings` are those of the upstream in the configuration. Clients close with it."""

    def __init__(self, gateway: Gateway, database, via=None, limits=None, **settings):
        super().__init__()
        self.gateway, self.database = gateway, database
        gateway.map_file.write_text(database.access_map)
        self.door = {
            "upstream": f"{database.scheme}://{via or database.address}",
            "mode": "enforce",
            "listen": gateway.address,
            # With this a CQL driver, too, stays on the one address.
            "advertise": HOST,
            "map": gateway.map_file.name,
        } | settings
        self.config = {
            "version": 1,
            "admin": gateway.admin,
            "limits": limits or {},
            "upstreams": [self.door],
        }
        self.port = int(self.door["listen"].split(":")[1])
        gateway.serve_config(self.config)

    def driver(self, trust=None):
        return self.enter_context(self.database.driver(self.port, trust))

    def dial(self, trust=None):
        """A bare connection on which nothing has been sent."""
        return self.enter_context(self.database.wire(self.port, trust))

    def wire(self, trust=None):
        """A bare connection, past its handshake."""
        wire = self.dial(trust)
        wire.greet()
        return wire

    def metric(self, name, **labels):
        return self.gateway.metrics().total(f"shapegate_{name}", **labels)

    def log(self):
        return self.gateway.process.stderr()

    def save_config(self):
        self.gateway.config_file.write_text(yaml.safe_dump(self.config))

    def await_reload(self, change):
        """Whether the reload that `change` causes, with no signal, succeeds."""
        before = self.metric("reloads_total")
        change()
        self.gateway.process.wait_until(lambda: self.metric("reloads_total") > before)
        return self.metric("last_reload_successful") == 1


def is_denied(action):
    try:
        action()
    except Exception as error:
        if "shapegate: denied by rule" not in str(error):
            raise
        return True
    return False
