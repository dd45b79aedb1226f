"""What stands before every route: the page's own files, and the rules for the browser."""

import re
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Not `mimetypes`: on Windows it asks the registry, which may call a script plain text.
KINDS = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
FILES = {f"/page/{file.name}": file for file in Path(__file__).with_name("static").iterdir()}
FILES["/"] = FILES.pop("/page/index.html")
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"  # so no string can ever be assigned as HTML
)
# FastAPI's pages start from an inline script. They too may reach no other host.
API_DOCS = "default-src 'self' 'unsafe-inline' data: blob:; frame-ancestors 'none'"
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")


class Front:
    def __init__(self, app: ASGIApp, is_local: bool, tickets: dict[str, str] | None = None) -> None:
        """`tickets` are paths that lead to another, once."""
        self.app, self.is_local, self.tickets = app, is_local, tickets or {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = HEADERS | {"X-Shell": "web" if self.is_local else "serve"}  # how to sign in
        if scope["path"] in ("/docs", "/redoc") and not self.is_local:
            headers["Content-Security-Policy"] = API_DOCS

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in headers.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        app = self.app
        if self.is_local and is_foreign(Request(scope)):
            app = JSONResponse({"detail": "Open the address that `mini-agent web` printed."}, 403)
        elif target := self.tickets.pop(scope["path"], None):
            app = RedirectResponse(target)
        elif file := FILES.get(scope["path"]):  # they hold nothing of the user's, so need no key
            app = Response(file.read_bytes(), media_type=KINDS.get(file.suffix))
        await app(scope, receive, with_headers)


def is_foreign(request: Request) -> bool:
    """Any site can make a browser call this port, or point a name of its own at it."""
    host = request.headers.get("Host", "")
    own = f"http://{host}"
    return not LOOPBACK.fullmatch(host) or request.headers.get("Origin", own) != own
