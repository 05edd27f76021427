"""The applications of `cargo demo`. Each takes the address of the gateway."""
