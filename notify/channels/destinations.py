"""Tells from an address, as a person pastes it, which channel it belongs to."""

import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from notify.channels.chat import plugin_for
from notify.channels.failures import BadAddressError
from notify.channels.services import SERVICES, Service, service_of
from notify.outgoing.addresses import is_allowed
from notify.outgoing.guard import PRIVATE

EMAIL, WEBHOOK = "Email", "Signed webhook"
LONGEST_ADDRESS = 2000

# Addresses that services hand out and Apprise does not read, each with the form that it does.
RESPELLINGS = (
    (r"http(s?)://([^?#]+)/hooks/([a-z0-9]{26})/?", r"mmost\1://\2/\3"),
    (r"http(s?)://([^/?#@]+)/hooks/(\w{17,24}/\w{48})/?", r"rocket\1://\3@\2"),
    (r"https://(?:\w+\.)?discord\.com/api/(?:v\d+/)?webhooks/(\d+/[\w-]+)\?thread_id=(\d+)", r"discord://\1?thread=\2"),
    (r"https://open\.feishu\.cn/open-apis/bot/v2/hook/([\w-]+)", r"feishu://\1"),
    (r"https://oapi\.dingtalk\.com/robot/send\?access_token=(\w+)", r"dingtalk://\1"),
)
RETIRED_TEAMS_HOSTS = (".webhook.office.com", "outlook.office.com")


@dataclass(frozen=True, repr=False)
class Destination:
    channel: str  # EMAIL, WEBHOOK or a service's name
    address: str
    service: Service | None = None


def destination_of(pasted: str) -> Destination:
    """Raises BadAddressError. It connects to nothing."""
    address = pasted.strip()
    if "://" not in address:
        return Destination(EMAIL, _email(address))
    for pattern, respelled in RESPELLINGS:
        if match := re.fullmatch(pattern, address):
            address = match.expand(respelled)
    if re.search(r"\s", address) or not address.isprintable():
        raise BadAddressError("Enter one address, without spaces. Add a rule for each further one.")
    scheme, _, rest = address.partition("://")
    scheme = scheme.lower()
    address = f"{scheme}://{rest}"
    host = _host(address) if scheme in ("http", "https") else ""
    if service := service_of(scheme, host):
        _refuse_private(plugin_for(service, address).host or "")
        return Destination(service.name, address, service)
    if not host:
        known = ", ".join(service.name for service in SERVICES)
        raise BadAddressError(f"Lanewatch does not send to this kind of address. It knows email, webhooks, {known}.")
    if host.endswith(RETIRED_TEAMS_HOSTS):
        raise BadAddressError(
            "This is an Office 365 connector, which Microsoft has retired. In the channel's Workflows, "
            "choose “Send webhook alerts to a channel”, and paste the address that it gives."
        )
    _refuse_private(host)
    return Destination(WEBHOOK, address)


def _email(address: str) -> str:
    try:
        validate_email(address)
    except ValidationError:
        raise BadAddressError("Enter one email address, or a whole address such as https://example.org/hook.") from None
    _refuse_private(address.rpartition("@")[2])  # as in root@localhost and root@[10.0.0.1]
    return address


def _host(address: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(address)
        if parts.hostname and parts.hostname.encode("idna") and parts.port != 0:  # each of these may raise
            return parts.hostname
    raise BadAddressError("The address has no proper host, or a port that is not a number.")


def _refuse_private(host: str) -> None:
    """An early answer where it takes no look-up. The guard decides, at each connection."""
    try:
        address = ip_address("127.0.0.1" if host == "localhost" else host.strip("[]"))
    except ValueError:
        return
    if not is_allowed(address):
        raise BadAddressError(PRIVATE)
