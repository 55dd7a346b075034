"""Imported as Python starts, it writes down each attempt to reach another host, and refuses it."""

import os
import sys

_OWN = os.environ.get("GUARD_ALLOWS", "127.0.0.1 ::1 localhost").split()
_LOG = os.environ["GUARD_LOG"]
_BY_ADDRESS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_BY_NAME = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")


def _watch(event, arguments):
    if event in _BY_NAME:
        host = arguments[0]
    elif event in _BY_ADDRESS and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host and os.fsdecode(host) not in _OWN:
        with open(_LOG, "a", encoding="utf-8") as log:  # noqa: PTH123
            log.write(f"{event} {os.fsdecode(host)}\n")
        raise ConnectionRefusedError(f"{host} is out of bounds")


sys.addaudithook(_watch)
