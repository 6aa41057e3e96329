"""Decide how the proxy variables apply to a model server."""

import ipaddress
import os
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")


def is_loopback(url: str) -> bool:
    """A proxy cannot reach this computer, so such an address is always asked directly."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def in_use() -> list[str]:
    return [name for name in VARIABLES if os.environ.get(name)]


@contextmanager
def readable_variables() -> Iterator[None]:
    """Desktops write `socks://`, which the HTTP library knows as `socks5h://`. Commands still get the user's own."""
    originals = {name: os.environ[name] for name in in_use() if os.environ[name].lower().startswith("socks://")}
    os.environ.update({name: "socks5h://" + value.partition("://")[2] for name, value in originals.items()})
    try:
        yield
    finally:
        os.environ.update(originals)
