"""Where the server listens, and the names and the address by which visitors reach it."""

import ipaddress
import socket
from urllib.parse import unquote, urlsplit

from spoons_env.messages import brief

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_EVERY_ADDRESS = ("0.0.0.0", "::")
_USUAL_PORTS = {"http": 80, "https": 443}


def _in_a_url(name: str) -> str:
    return f"[{name}]" if ":" in name else name


def _machine_names() -> set[str]:
    machine = socket.gethostname()
    short = machine.partition(".")[0]
    return {machine, short, f"{short}.local", socket.getfqdn()}


def _public_parts(url: str) -> tuple[str, str, str]:
    """Return its host name and its origin, as a browser writes them, and its path."""
    try:
        parts = urlsplit(url.strip())
        name = (parts.hostname or "").encode("idna").decode()
        port = "" if parts.port in (None, _USUAL_PORTS.get(parts.scheme)) else f":{parts.port}"
        has_more = parts.query or parts.fragment or parts.username
        if name and parts.scheme in _USUAL_PORTS and not has_more:
            return name, f"{parts.scheme}://{_in_a_url(name)}{port}", parts.path.rstrip("/")
    except ValueError:
        pass
    raise ValueError(
        "--public-url must be the address that visitors type, with nothing after its path, as in "
        f"https://hub.example/user/me/proxy/8104/. It is {brief(url)}."
    )


class Address:
    """`host` is listened on. A proxy may stand in front of it, at `public_url`."""

    def __init__(self, host: str, public_url: str | None = None) -> None:
        self._host = host
        self.needs_secret = host not in _LOOPBACK or public_url is not None
        names = {*_LOOPBACK, host}
        if host not in _LOOPBACK:
            names |= _machine_names()
        self.public_origin: str | None = None
        self._path = ""
        if public_url is not None:
            public_name, self.public_origin, self._path = _public_parts(public_url)
            names.add(public_name)
        self._names = {name.lower() for name in names}

    @property
    def prefix(self) -> str:
        """The public path, which some proxies take off a request and others leave on."""
        return unquote(self._path, "latin-1")  # as WSGI has it

    def url(self, port: int, secret: str) -> str:
        name = socket.gethostname() if self._host in _EVERY_ADDRESS else self._host
        origin = self.public_origin or f"http://{_in_a_url(name)}:{port}"
        key = f"?key={secret}" if self.needs_secret else ""
        return f"{origin}{self._path}/{key}"

    def goes_by(self, host_header: str) -> bool:
        """Another site can point its name at this machine, and would then count as our own page."""
        try:
            name = (urlsplit(f"//{host_header}").hostname or "").rstrip(".")
            if name in self._names:
                return True
            return self._host in _EVERY_ADDRESS and bool(ipaddress.ip_address(name))
        except ValueError:
            return False
