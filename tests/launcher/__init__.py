"""Installs, starts and stops the real engines and the gateway, all on loopback.

`cache` and `virtualenv` need only the standard library: they run before anything is installed.
"""
