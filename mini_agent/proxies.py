"""Which proxy a connection uses. httpx would send loopback, and the system's exceptions, to it."""

import ipaddress
import os
import re
import urllib.request
from typing import Any
from urllib.parse import urlsplit

from mini_agent.errors import UserError

LOOPBACK = "127.0.0.1,localhost,::1"
SCHEMES = ("http", "https", "socks5", "socks5h")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def for_url(url: str) -> str | None:
    parts, proxies = urlsplit(url), urllib.request.getproxies()
    host, proxy = parts.hostname or "", proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or is_loopback(host) or host == "0.0.0.0" or urllib.request.proxy_bypass(host):
        return None
    if (scheme := (proxy := _usual(proxy)).partition("://")[0]) not in SCHEMES:
        raise UserError(f"A {scheme} proxy cannot be used. Set one that is http or socks5.")
    return proxy


def transport(httpx: Any, url: str, is_async: bool = True) -> Any:
    """For a client of `url`, from httpx or httpx2. With one, a client reads no proxy settings."""
    kind = httpx.AsyncHTTPTransport if is_async else httpx.HTTPTransport
    return kind(proxy=for_url(url), limits=httpx.Limits(max_connections=1000))


def variables() -> dict[str, str]:
    """What to set so that somebody else's program, such as v01, reaches loopback directly."""
    if not (proxies := urllib.request.getproxies()).keys() - {"no"}:
        return {}
    exceptions = ",".join(filter(None, [proxies.get("no"), LOOPBACK]))
    given = {k: v for k, v in os.environ.items() if k.lower().endswith("_proxy")}
    respelt = {name: _usual(value) for name, value in given.items() if value.startswith("socks://")}
    return respelt | dict.fromkeys(("NO_PROXY", "no_proxy"), exceptions)


def _usual(proxy: str) -> str:
    """Linux desktops write socks:// for SOCKS 5."""
    return re.sub("^socks://", "socks5://", proxy) if "://" in proxy else f"http://{proxy}"
