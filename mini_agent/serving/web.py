"""HTTP plumbing: a cap on bodies, uploads that stay in memory, safe downloads, and the socket."""

import io
import re
import socket
from pathlib import PurePosixPath
from typing import cast
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from mini_agent.errors import DatabaseDown, UserError
from mini_agent.person.language import Voice
from mini_agent.workspace.disk import MAX_FILE

MAX_JSON = 1024**2
MAX_UPLOAD = MAX_FILE + 64 * 1024  # room for the multipart wrapping
TOO_LARGE = "The limit is 100 MB for a file and 1 MB for any other request."
UPLOAD_FORM = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "properties": {"file": {"type": "string", "format": "binary"}},
                    "required": ["file"],
                }
            }
        },
    }
}


def capped(request: Request, receive: Receive) -> Receive:
    """Refuse a body that says it is too large at once, and any other as soon as it becomes so."""
    limit = MAX_UPLOAD if request.scope["path"] == "/files" else MAX_JSON
    if int(request.headers.get("Content-Length", 0)) > limit:
        raise HTTPException(413, TOO_LARGE)

    async def counting() -> Message:
        nonlocal limit
        message = await receive()
        limit -= len(message.get("body", b""))
        if limit < 0:
            raise HTTPException(413, TOO_LARGE)
        return message

    return counting


class _InMemory(MultiPartParser):
    def on_headers_finished(self) -> None:
        """A file with no name would be taken for text, and its bytes spoilt."""
        header = self._current_part.content_disposition or b""
        if b"filename" not in header and re.search(rb'name="?file"?(;|$)', header):
            self._current_part.content_disposition = header + b'; filename=""'
        super().on_headers_finished()
        if upload := self._current_part.file:  # Starlette's own would spill to a temporary file
            upload.file = io.BytesIO()


async def uploaded(request: Request) -> tuple[str, bytes]:
    advice = "Send one file as multipart/form-data, in the field `file`."
    if not request.headers.get("Content-Type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(422, advice)
    try:
        form = await _InMemory(request.headers, request.stream(), max_files=1, max_fields=9).parse()
    except (MultiPartException, ValueError, ClientDisconnect) as error:
        raise HTTPException(422, advice) from error
    if not isinstance(file := form.get("file"), UploadFile):
        raise HTTPException(422, advice)
    if (file.size or 0) > MAX_FILE:
        raise HTTPException(413, TOO_LARGE)
    return file.filename or "", cast(io.BytesIO, file.file).getvalue()  # with no copy


def download(path: str, data: bytes) -> Response:
    """Always an attachment: a page that the model wrote must never run in a browser."""
    name = PurePosixPath(path).name
    plain = re.sub(r"[^A-Za-z0-9 ().-]", "_", name)
    headers = {
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(data, headers=headers, media_type="application/octet-stream")


def voice_of(request: Request) -> Voice:
    return Voice("zh" if request.headers.get("X-Language") == "zh" else "en")


async def explain(request: Request, error: Exception) -> Response:
    """Errors as {"detail": text}. FastAPI's own for a bad body would echo all of the body."""
    if isinstance(error, RequestValidationError):
        found = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        return JSONResponse({"detail": "; ".join(found)}, 422)
    if isinstance(error, DatabaseDown):
        return JSONResponse(
            {"detail": "The database is away. Try again."}, 503, {"Retry-After": "5"}
        )
    if isinstance(error, UserError):
        return JSONResponse({"detail": voice_of(request)(str(error))}, 400)
    return JSONResponse({"detail": "The request failed. See the server's log."}, 500)


def document_bearer_key(app: FastAPI) -> None:
    """Give /docs its Authorize button. The key itself is checked before FastAPI is reached."""
    schema = app.openapi()
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"key": []}]


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}:{port} ({error}). Try another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def run(app: FastAPI, listener: socket.socket) -> None:
    config = uvicorn.Config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=2)
    await uvicorn.Server(config).serve([listener])


def explain_errors(app: FastAPI) -> None:
    for kind in (UserError, ConnectionError, RequestValidationError, Exception):
        app.add_exception_handler(kind, explain)
