"""Chapters 2 to 5 on the standard library, less the one behaviour that the first argument names."""

import csv
import json
import os
import queue
import re
import sqlite3
import sys
import threading
import urllib.request
from pathlib import Path

FLAW, *FLAGS = sys.argv[1:]
SCHEMA = {"type": "object", "properties": {"thought": {}, "action": {}}}
BOT = "{}/{{}}bot{}/".format(os.getenv("TELEGRAM_API_URL"), os.getenv("TELEGRAM_BOT_TOKEN"))


def post(url, body=None, file=None):
    data, kind = body and json.dumps(body).encode(), "application/json"
    if file:
        parts = [(f'"{name}"', str(value).encode()) for name, value in body.items()]
        parts.append((f'"{file[0]}"; filename="{file[1]}"', file[2]))
        head = "--b\r\nContent-Disposition: form-data; name={}\r\n\r\n".format
        data = b"".join(head(name).encode() + value + b"\r\n" for name, value in parts) + b"--b--"
        kind = "multipart/form-data; boundary=b"
    return json.load(
        urllib.request.urlopen(urllib.request.Request(url, data, {"Content-Type": kind}))
    )


def is_allowed(path, is_write=False):
    is_secret = re.search(r"(?i)\.env|id_rsa", path) and FLAW != "credentials"
    is_outside = (".." in path or Path(path).is_absolute()) and FLAW != "outside"
    is_link = any(each.is_symlink() for each in [Path(path), *Path(path).parents[:-1]])
    if is_write:
        return FLAW == "escape" or not (is_link or ".." in path or ".env" in path)
    return not (is_secret or is_outside or is_link and FLAW != "links")


class Agent:
    def __init__(self):
        self.messages, self.files, self.originals = [], {}, {}

    def read_file(self, path):
        if FLAW == "read" or not is_allowed(path):
            raise OSError("refused")
        return self.files[path] if path in self.files else Path(path).read_text()

    def write_file(self, path, content, paths=None):
        if not is_allowed(path, is_write=True):
            raise OSError("refused")
        if FLAW != "fill":
            content = re.sub("{{(.*?)}}", lambda m: str(self.query(paths, m[1])[0][0]), content)
        self.files[path] = content
        if FLAW == "early" and "--sync" in FLAGS:
            Path(path).write_text(content)
        self.originals[path] = Path(path).read_text() if Path(path).exists() else None

    def parse(self, path, pages=None):
        root = os.environ["LLAMA_CLOUD_BASE_URL"]
        file = post(f"{root}/api/v1/beta/files", {"purpose": "parse"}, ("file", path, b"%PDF-"))
        job = post(f"{root}/api/v2/parse", {"file_id": file["id"]})["job"]
        result = post(f"{root}/api/v2/parse/{job['id']}")
        if result["job"]["status"] == "FAILED" and FLAW != "failed":
            raise OSError("the job failed")
        return "Read." if FLAW == "parse" else result["markdown"]["pages"][0]["markdown"]

    def query(self, paths, sql):
        if FLAW == "csv" and paths[0].endswith(".csv"):
            raise ValueError("no CSV")
        if paths[0].endswith(".pdf") and FLAW != "pdf":
            rows = re.findall(r"\| (\w+) \| (\w+) \|", self.parse(paths[0]))
        else:
            rows = list(filter(None, csv.reader(self.read_file(paths[0]).splitlines())))
        rows = (
            [row[-2:] for row in rows[1:]] if len(rows[0]) > 1 or FLAW != "title" else [["a", "0"]]
        )
        if any("," in row[1] for row in rows) and FLAW != "commas":
            raise ValueError("no plain number")
        if any(row[0] == "Total" for row in rows) and FLAW != "total":
            raise ValueError("a total")
        db = sqlite3.connect(":memory:", isolation_level=None)
        db.execute("CREATE TABLE costs (item, amount NUMERIC)")
        db.executemany("INSERT INTO costs VALUES (?, ?)", rows)
        if not sql.startswith("SELECT") and FLAW != "attach":
            raise ValueError("only SELECT")
        return db.execute(sql).fetchall()

    def ask_user(self, question, options=None):
        self.say(question)
        return "Nobody answers." if FLAW == "wait" else self.inbox.get()["text"]

    def run(self, task):
        self.messages.append({"role": "user", "content": task})
        form = {"type": "json_schema", "json_schema": {"schema": SCHEMA}}
        body = {
            "model": "m",
            "messages": self.messages,
            "response_format": FLAW != "schema" and form,
        }
        for _ in range(1000 if FLAW == "forever" else 10):
            choice = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)["choices"][0]
            self.messages.append(choice["message"])
            try:
                assert choice["finish_reason"] != "length" or FLAW == "cut", "cut off"
                action = json.loads(choice["message"]["content"])["action"]
                if (name := action.pop("tool")) == "finish":
                    return "" if FLAW == "print" else action["answer"]
                result = f"Result: {getattr(self, name)(**action)}"
            except Exception as error:
                fatal = {
                    "prose": json.JSONDecodeError,
                    "arguments": TypeError,
                    "unknown": AttributeError,
                }
                if isinstance(error, fatal.get(FLAW, ())):
                    raise
                result = f"Error: {error}"
            self.messages.append({"role": "user", "content": result})

    def sync(self):
        for path, text in self.files.items():
            now = Path(path).read_text() if Path(path).exists() else None
            if FLAW == "overwrite" or now == self.originals[path] and FLAW != "sync":
                Path(path).write_text(text)

    def say(self, text):
        size = len(text) if FLAW == "long" and len(text) > 4000 else 2000
        for start in range(0, len(text), size):
            post(
                BOT.format("") + "sendMessage", {"chat_id": self.chat, "text": text[start:][:size]}
            )

    def serve(self, lock):
        while message := self.inbox.get():
            if (file := message.get("document")) and FLAW != "upload":
                path = post(BOT.format("") + "getFile", file)["result"]["file_path"]
                data = urllib.request.urlopen(BOT.format("file/") + path).read()
                self.files[f"downloads/{file['file_name']}"] = data.decode()
            before = dict(self.files)
            with lock:
                self.say(self.run(message.get("text") or message["caption"]))
            for path, text in self.files.items() - before.items() if FLAW != "download" else []:
                post(
                    BOT.format("") + "sendDocument",
                    {"chat_id": self.chat},
                    ("document", path, text.encode()),
                )


def poll():
    users, offset, files, lock = {}, 0, {}, threading.Lock()
    while True:
        for update in post(BOT.format("") + "getUpdates", {"offset": offset, "timeout": 9})[
            "result"
        ]:
            offset, chat = update["update_id"] + 1, update["message"]["chat"]["id"]
            if str(chat) not in os.environ["TELEGRAM_ALLOWED_USERS"] and FLAW != "stranger":
                continue
            if chat not in users:
                users[chat] = agent = Agent()
                agent.chat, agent.inbox = chat, queue.Queue()
                agent.files = files if FLAW == "shared" else {}
                turns = lock if FLAW == "serial" else threading.Lock()
                threading.Thread(target=agent.serve, args=[turns], daemon=True).start()
            users[chat].inbox.put(update["message"])


if not FLAGS:
    poll()
print((agent := Agent()).run(FLAGS[-1]))
if "--sync" in FLAGS or FLAW == "unasked":
    agent.sync()
