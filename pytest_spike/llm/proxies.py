"""The proxy for one address. httpx would set up every proxy in the environment, and fail on any that it cannot read."""

import contextlib
import ipaddress
import urllib.request
from urllib.parse import urlsplit


def _in_a_range(host: str, no_proxy: str) -> bool:
    for entry in no_proxy.split(","):
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip(), strict=False):
                return True
    return False


def proxy_for(url: str) -> str | None:
    """The proxy that the environment sets for `url`, or None for a direct connection."""
    parts = urlsplit(url)
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(parts.netloc):
        return None
    if _in_a_range(parts.hostname or "", proxies.get("no", "")):
        return None

    if "://" not in proxy:
        return f"http://{proxy}"
    return proxy.replace("socks://", "socks5://")
