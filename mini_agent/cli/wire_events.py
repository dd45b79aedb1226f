"""Events for a program that has none, such as v01, worked out from its requests and replies."""

import json
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from mini_agent.model.messages import text_of
from mini_agent.model.token_counts import completion_of
from mini_agent.model.wire import Watcher
from mini_agent.person import keyboard
from mini_agent.terminal.transcript import Transcript
from v02_structured import Usage


class Pauser(Watcher):
    """For --step: a request that holds results begins the next round."""

    def sending(self, request: dict[str, Any]) -> None:
        if request["messages"][-1]["role"] == "tool":
            keyboard.read_line(keyboard.NEXT_ROUND)


class Overhearer(Watcher):
    def __init__(self, transcript: Transcript) -> None:
        self.transcript, self.usage = transcript, Usage()
        self.calls: list[dict[str, Any]] = []  # those of the last reply
        self.ending = ""  # the task's reason, if nothing more is heard of it

    def sending(self, request: dict[str, Any]) -> None:
        messages = request["messages"]
        if self.ending == "provider_error":  # the same request, tried again
            return
        if messages[-1]["role"] != "tool":
            self.stop()
            self.transcript.print({"type": "input", "task": text_of(messages[-1])})
        results = {message.get("tool_call_id"): text_of(message) for message in messages}
        for call in self.calls:
            text = results.get(call.get("id"), "")
            self.transcript.print(_action(call["function"]))
            seen = {"type": "observation", "text": text, "is_error": text.startswith("Error")}
            self.transcript.print(seen)
        self.calls, self.ending = [], "provider_error"

    def received(self, request: dict[str, Any], body: dict[str, Any]) -> None:
        completion = completion_of(request, body)
        text, message = completion.message["content"], completion.message
        with suppress(LookupError, TypeError):
            message = body["choices"][0]["message"]  # with its tool calls
        tools = request.get("tools") or []
        self.transcript.note(request["messages"], completion._replace(message=message), tools)
        self.usage.steps += 1
        self.usage.input_tokens += completion.tokens_in
        self.usage.output_tokens += completion.tokens_out
        if completion.refusal or completion.cut_off or not (text or message.get("tool_calls")):
            self.stop("refused" if completion.refusal else "invalid_reply", completion.refusal)
        elif not message.get("tool_calls"):
            self.stop("done", text)
        else:
            self.calls, self.ending = message["tool_calls"], "max_steps"
            self.transcript.print({"type": "thought", "text": text, "usage": asdict(self.usage)})

    def stop(self, reason: str = "", answer: str = "") -> None:
        """End the task, if one is open."""
        if self.ending:
            stop = {"type": "stop", "reason": reason or self.ending, "answer": answer}
            self.transcript.print(stop | {"usage": asdict(self.usage)})
        self.calls, self.ending, self.usage = [], "", Usage()


def _action(function: dict[str, Any]) -> dict[str, Any]:
    head = {"type": "action", "tool": function.get("name")}
    try:
        return head | dict(json.loads(function["arguments"])) | head
    except (ValueError, TypeError, KeyError):
        return head | {"arguments": function.get("arguments")}
