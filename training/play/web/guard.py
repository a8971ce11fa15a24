"""Which requests the server answers: those for its own name, from its own page, with its secret."""

import hashlib
import ipaddress
import secrets
import socket
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

LOOPBACK = ("127.0.0.1", "localhost", "::1")
EVERY_ADDRESS = ("0.0.0.0", "::")
_YEAR = 365 * 24 * 3600
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def set_cookie(response: Response, name: str, value: str) -> None:
    response.set_cookie(name, value, max_age=_YEAR, httponly=True, samesite="Lax")


def _is_own_name(asked: str, host: str) -> bool:
    """Another site can point its name at this machine, and would then count as our own page."""
    try:
        name = urlsplit(f"//{asked}").hostname or ""
        if name in (*LOOPBACK, host.lower()):
            return True
        if host not in EVERY_ADDRESS:
            return False
        machine = socket.gethostname().lower()
        return name in (machine, f"{machine}.local") or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def _is_from_another_site() -> bool:
    if request.method == "GET" and request.path == "/":  # a link to the table may be anywhere
        is_a_link = request.headers.get("Sec-Fetch-Dest") == "document"
        if is_a_link:
            return False
    own = (None, f"http://{request.host}", f"https://{request.host}")
    site = request.headers.get("Sec-Fetch-Site", "none")
    return request.origin not in own or site not in ("none", "same-origin")


def guard(app: Flask, host: str, secret: str) -> None:
    """Off loopback, a browser needs `?key=SECRET` once, and a cookie then stands for it."""
    cookie = f"spoons-key-{digest(secret)[:8]}"  # the servers on a host share their cookies

    def is_secret(given: str) -> bool:
        return secrets.compare_digest(given.encode(), secret.encode())

    @app.before_request
    def check() -> None:
        if not _is_own_name(request.host, host):
            abort(403, "This server does not go by that name. Use the address that it printed.")
        if _is_from_another_site():
            abort(403, "This server answers only its own page.")
        keys = request.args.get("key", ""), request.cookies.get(cookie, "")
        if host not in LOOPBACK and not any(map(is_secret, keys)):
            abort(403, "This table is private. Use the whole address that the server printed.")

    @app.after_request
    def finish(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        if is_secret(request.args.get("key", "")):
            set_cookie(response, cookie, secret)
        return response
