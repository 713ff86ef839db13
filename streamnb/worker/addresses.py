"""HTTP addresses. `streamnb status` finds a worker by the port that it tells in its Kafka client id."""

import ipaddress
import re

from streamnb.kafka.port import CLIENT_ID, Member


def client_id(host: str, port: int) -> str:
    return f"{CLIENT_ID}-{ipaddress.ip_address(host).packed.hex()}-{port}"


def url(member: Member) -> str | None:
    """The address that the worker listens on, or if that is every one, the one that the broker sees."""
    found = re.fullmatch(rf"{CLIENT_ID}-([0-9a-f]{{8}}|[0-9a-f]{{32}})-(\d{{1,5}})", member.client_id)
    if found is None:
        return None
    bound = ipaddress.ip_address(bytes.fromhex(found[1]))
    host = member.host if bound.is_unspecified else str(bound)
    return f"http://[{host}]:{found[2]}" if ":" in host else f"http://{host}:{found[2]}"


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
