"""A stand-in for LlamaCloud on loopback, which prints each call that it gets.

It has no model. It parses with our own reader, extracts from lines that read "name: value", and
classifies by the first category that the text mentions.
"""

import itertools
import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from mini_agent.documents import formats
from mini_agent.errors import UserError
from mini_agent.model.loopback import Request, Server
from mini_agent.person import keyboard


def _pages(name: str, data: bytes) -> list[str]:
    return [page.text for page in formats.read(name, data).pages]


class StandIn:
    def __init__(
        self,
        server: Server | None = None,
        read: Callable[[str, bytes], list[str]] = _pages,
        status: str = "COMPLETED",  # in which every job ends
        show: Callable[[str], None] = keyboard.show,
    ) -> None:
        self.read, self.status, self.show = read, status, show
        self.ids = itertools.count(1)
        self.files: dict[str, list[str]] = {}  # the text of each page
        self.jobs: dict[str, dict[str, Any]] = {}
        self.server = server or Server(lambda request: self.respond(request))
        self.env = {"LLAMA_CLOUD_API_KEY": "llx-stand-in", "LLAMA_CLOUD_BASE_URL": self.server.url}

    def respond(self, http: Request) -> tuple[int, Any]:
        address = urlsplit(http.path)
        is_json = "json" in http.headers.get("Content-Type", "")
        sent = json.loads(http.body) if is_json and http.body else {}
        call = f"{http.method} {address.path}{'?' * bool(address.query)}{address.query}"
        body = json.dumps(sent, ensure_ascii=False) if sent else ""
        self.show(f"  cloud {call} {body}".rstrip())
        match http.method, *address.path.replace("/beta", "").split("/")[3:]:
            case "POST", "files":
                return self._upload(http)
            case "POST", kind if (sent.get("file_id") or sent.get("file_input")) in self.files:
                name, pages = (
                    f"job-{next(self.ids)}",
                    self.files[sent.get("file_id") or sent["file_input"]],
                )
                job = {"id": name, "project_id": "demo", "status": self.status}
                self.jobs[name] = JOBS[kind](job, pages, sent.get("configuration"))
                return 200, self.jobs[name] | job | {"status": "PENDING"}
            case "GET", _, name if name in self.jobs:
                return 200, self.jobs[name]
            case "DELETE", _, name:
                self.files.pop(name, None)
                self.jobs.pop(name, None)
                return 200, {"id": name, "project_id": "demo"}
        return 404, {"detail": "The stand-in does not have that."}

    def _upload(self, http: Request) -> tuple[int, Any]:
        filename, data = next(each for each in http.form().values() if isinstance(each, tuple))
        try:
            pages = self.read(filename, data)
        except UserError as error:
            return 400, {"detail": str(error)}
        self.files[name := f"file-{next(self.ids)}"] = pages
        return 200, {"id": name, "name": filename, "project_id": "demo"}


def _parse(job: dict[str, Any], pages: list[str], _: Any) -> dict[str, Any]:
    parsed = [{"page_number": n, "success": True, "markdown": t} for n, t in enumerate(pages, 1)]
    return {"job": job, "markdown": {"pages": parsed}}


def _extract(job: dict[str, Any], pages: list[str], configuration: Any) -> dict[str, Any]:
    values, evidence = {}, {}
    for name, (number, text) in itertools.product(
        configuration["data_schema"]["properties"], enumerate(pages, 1)
    ):
        if line := re.search(rf"{re.escape(name)}[:：] *(.+)", text, re.IGNORECASE):
            values[name] = line[1]
            evidence[name] = {"citation": [{"page": number, "matching_text": line[0]}]}
    metadata = {"field_metadata": {"document_metadata": evidence}}
    return _dated(job) | {"extract_result": values, "extract_metadata": metadata}


def _classify(job: dict[str, Any], pages: list[str], configuration: Any) -> dict[str, Any]:
    text = "\n".join(pages).lower()
    kind = next((r["type"] for r in configuration["rules"] if r["type"].lower() in text), None)
    reason = "The text has that word." if kind else "The text names none of them."
    return _dated(job) | {"result": {"type": kind, "confidence": 0.5, "reasoning": reason}}


def _dated(job: dict[str, Any]) -> dict[str, Any]:
    return job | dict.fromkeys(("created_at", "updated_at"), datetime.now(UTC).isoformat())


JOBS = {"parse": _parse, "extract": _extract, "classify": _classify}
