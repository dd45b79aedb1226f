"""What stands before every route: the page's own files, and the rules for the browser."""

import re
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import JSONResponse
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
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")


class Front:
    def __init__(self, app: ASGIApp, is_local: bool) -> None:
        self.app, self.is_local = app, is_local
        self.headers = HEADERS | {"X-Shell": "web" if is_local else "serve"}  # how to sign in

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_api_docs = scope.get("path") in ("/docs", "/redoc")  # FastAPI's, which need their CDN
        if scope["type"] != "http" or is_api_docs and not self.is_local:
            return await self.app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in self.headers.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        app = self.app
        if self.is_local and is_foreign(Request(scope)):
            app = JSONResponse({"detail": "Open the address that `mini-agent web` printed."}, 403)
        elif file := FILES.get(scope["path"]):  # they hold nothing of the user's, so need no key
            app = Response(file.read_bytes(), media_type=KINDS.get(file.suffix))
        await app(scope, receive, with_headers)


def is_foreign(request: Request) -> bool:
    """Any site can make a browser call this port, or point a name of its own at it."""
    host = request.headers.get("Host", "")
    own = f"http://{host}"
    return not LOOPBACK.fullmatch(host) or request.headers.get("Origin", own) != own
