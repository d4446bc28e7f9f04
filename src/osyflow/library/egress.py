"""Which hosts and addresses an app may call."""

from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

_NAT64 = IPv6Network("64:ff9b::/96")


def is_listed(host: str, port: int, egress: tuple[str, ...] | None) -> bool:
    """Whether an entry names the host. `*` in an entry stands for any text, and an entry may end in a port."""
    name = host.lower().rstrip(".")
    spellings = (name, name.strip("[]"), f"{name}:{port}")
    patterns = (entry.lower().rstrip(".").replace("[", "[[]").replace("?", "[?]") for entry in egress or ())
    return any(fnmatchcase(spelling, pattern) for pattern in patterns for spelling in spellings)


def may_be_private(host: str, port: int, egress: tuple[str, ...] | None) -> bool:
    """A bare `*` opens the internet, and not the machine's own network."""
    return is_listed(host, port, tuple(entry for entry in egress or () if entry != "*"))


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet. One that wraps an IPv4 address is judged by that."""
    parsed = ip_address(address.partition("%")[0])
    if isinstance(parsed, IPv6Address):
        wrapped = IPv4Address(int(parsed) % 2**32) if parsed in _NAT64 else parsed.ipv4_mapped or parsed.sixtofour
        if wrapped is None and parsed.is_site_local:
            return False
        parsed = wrapped or parsed
    return parsed.is_global and not (parsed.is_multicast or parsed.is_reserved)
