"""LlamaCloud on loopback. Requests and replies are both checked against the SDK's own types."""

import itertools
import json
import threading
import time
from urllib.parse import urlsplit

from llama_cloud import types
from pydantic import TypeAdapter

from mini_agent.documents.file_reader import page_numbers
from mini_agent.model.loopback import Server

NOW = "2026-01-01T00:00:00Z"
PARAMETERS = {
    "parse": types.ParsingCreateParams,
    "extract": types.ExtractCreateParams,
    "classify": types.ClassifyCreateParams,
}
PAGES = [
    {"page_number": 1, "success": True, "markdown": "| a | b |\n|---|---|\n| cloud | 2 |"},
    {"page_number": 2, "success": False, "error": "too blurred"},
]
EVIDENCE = {
    "total": {"confidence": 0.9, "citation": [{"page": 1, "matching_text": "Due 1,389.99"}]}
}


class FakeCloud:
    def __init__(self):
        self.files, self.jobs, self.uploads, self.cancelled = {}, {}, 0, 0
        self.asked = []  # each job, even after it is deleted
        self.status, self.failing, self.undeletable = "COMPLETED", 0, False
        self.minute = 0.0  # if set, 20 requests are allowed in any stretch of this many seconds
        self.times, self.refused = [], 0
        self.ids, self.lock = itertools.count(), threading.Lock()
        self.server = Server(self.respond)
        self.env = {
            "LLAMA_CLOUD_API_KEY": "llx-0123456789",
            "LLAMA_CLOUD_BASE_URL": self.server.url,
        }

    def respond(self, request):
        assert request.headers["Authorization"] == "Bearer llx-0123456789"
        if self.failing or self.undeletable and request.method == "DELETE":
            return self.failing or 400, {"detail": "No, llx-0123456789"}
        with self.lock:
            self.times = [each for each in self.times if each > time.monotonic() - self.minute]
            if len(self.times) >= 20:
                self.refused += 1
                return 429, {"detail": "Rate limit exceeded"}
            self.times.append(time.monotonic())
        path = urlsplit(request.path).path.replace("/beta", "").split("/")[3:]
        match request.method, *path:
            case "GET", "projects":
                return 200, []
            case "POST", "files":
                self.uploads += 1
                self.files[name := f"f{next(self.ids)}"] = request.body
                file = {"id": name, "name": "n", "project_id": "p"}
                return valid(types.FileCreateResponse, file)
            case "DELETE", "files", name:
                del self.files[name]
                return 200, b""
            case "POST", kind:
                body = json.loads(request.body)
                TypeAdapter(PARAMETERS[kind]).validate_python(body, extra="forbid")
                assert (body.get("file_id") or body["file_input"]) in self.files
                self.jobs[name := f"j{next(self.ids)}"] = body
                self.asked.append(body)
                return self.job(kind, name, "PENDING", created=True)
            case "POST", kind, name, "cancel":
                self.cancelled += 1
                return self.job(kind, name, "CANCELLED", created=True)
            case "GET", kind, name:
                return self.job(kind, name, self.status)
            case "DELETE", _, name:
                del self.jobs[name]
                return 200, {"id": name, "project_id": "p"}

    def job(self, kind, name, status, created=False):
        job = {"id": name, "project_id": "p", "status": status}
        if kind == "parse":
            if created:
                return valid(types.ParsingCreateResponse, job)
            wanted = page_numbers(self.asked[-1].get("page_ranges", {}).get("target_pages"))
            pages = [page for page in PAGES if page["page_number"] in wanted or not wanted]
            return valid(types.ParsingGetResponse, {"job": job, "markdown": {"pages": pages}})
        job |= {"file_input": "f", "created_at": NOW, "updated_at": NOW}
        if kind == "extract":
            job["extract_metadata"] = {"field_metadata": {"document_metadata": EVIDENCE}}
            return valid(types.ExtractV2Job, job | {"extract_result": {"total": "1389.99"}})
        rules = self.jobs[name]["configuration"]["rules"]
        assert all(len(rule["description"]) >= 10 for rule in rules)
        job |= {"configuration": {"rules": rules}, "document_input_type": "file_id", "user_id": "u"}
        result = {"type": rules[0]["type"], "confidence": 0.8, "reasoning": "It asks for money."}
        return valid(types.ClassifyGetResponse, job | {"result": result})


def valid(kind, reply):
    kind.model_validate(reply)
    return 200, reply
