"""Which requests the server answers: those for its own name, from its own page, with its secret."""

import hashlib
import secrets

from flask import Flask, Response, abort, request

from training.play.web.address import Address

_PROXY = "Behind a proxy, start the server with --public-url and this page's address."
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
    """With no path, it goes to the page's folder alone, and not to others behind the same proxy."""
    response.set_cookie(name, value, max_age=_YEAR, path=None, httponly=True, samesite="Lax")


def _is_from_another_site(host_header: str, address: Address) -> bool:
    if request.method == "GET" and request.path == "/":  # a link to the table may be anywhere
        is_a_link = request.headers.get("Sec-Fetch-Dest") == "document"
        if is_a_link:
            return False
    own = (None, f"http://{host_header}", f"https://{host_header}", address.public_origin)
    site = request.headers.get("Sec-Fetch-Site", "none")
    return request.origin not in own or site not in ("none", "same-origin")


def guard(app: Flask, address: Address, secret: str) -> None:
    """Where the secret is needed, `?key=SECRET` gives it once, and a cookie then stands for it."""
    cookie = f"spoons-key-{digest(secret)[:8]}"  # the servers on a host share their cookies

    def is_secret(given: str) -> bool:
        return secrets.compare_digest(given.encode(), secret.encode())

    @app.before_request
    def check() -> None:
        host_header = request.headers.get("Host", "")  # request.host is empty for lab_pc
        if not address.goes_by(host_header):
            abort(403, f"This server has another name. Use the address that it printed. {_PROXY}")
        if _is_from_another_site(host_header, address):
            abort(403, f"This server answers only its own page. {_PROXY}")
        keys = request.args.get("key", ""), request.cookies.get(cookie, "")
        if address.needs_secret and not any(map(is_secret, keys)):
            abort(403, "This table is private. Use the whole address that the server printed.")

    @app.after_request
    def finish(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        if is_secret(request.args.get("key", "")):
            set_cookie(response, cookie, secret)
        return response
