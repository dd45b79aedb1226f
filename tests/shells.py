"""The two shells as real processes, and the ways that tests talk to them."""

import re

import httpx
from support import Service, wait_for

ME, YOU, STRANGER = 1, 2, 666
READY = "is listening"
KEY, OTHER_KEY = "k" * 32, "o" * 32


def heard(api, words, user=ME, count=1):
    def matching():
        found = [m for m in api.sent if m.get("chat", user) == user and words in m.get("text", "")]
        return found[count - 1 :]

    return wait_for(matching)[0]


def documents(api):
    return dict(call["document"] for call in api.sent if call["method"] == "sendDocument")


class Api(Service):
    def start(self, *flags):
        super().start(*flags, ready="Started server")
        url = re.findall(r"Serving (\S+)/docs", self.logged())[-1]
        self.me, self.other, self.nobody = (
            httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False, verify=False)
            for headers in (bearer(KEY), bearer(OTHER_KEY), {})
        )
        return self.me

    def submit(self, prompt="Go"):
        return "/tasks/" + self.me.post("/tasks", json={"prompt": prompt}).json()["task_id"]

    def result(self, task):
        self.me.get(f"{task}/events")  # it returns when the task stops
        return self.me.get(task).json()

    def question(self, task):
        with self.me.stream("GET", f"{task}/events") as stream:
            next(line for line in stream.iter_lines() if '"type": "question"' in line)
        return self.me.get(task).json()["question"]


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


class Web(Service):
    """`mini-agent web`, with a client that has its token."""

    def start(self, *flags):
        super().start("--no-browser", *flags, ready="?token=")
        self.address = re.findall(r"http://\S+\?token=[\w-]+", self.logged())[-1]
        self.root, self.token = self.address.split("?token=")
        self.me, self.nobody = (
            httpx.Client(base_url=self.root, headers=headers, timeout=60, trust_env=False)
            for headers in (bearer(self.token), {})
        )
        return self.me

    submit, result, question = Api.submit, Api.result, Api.question
