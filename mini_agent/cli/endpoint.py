"""`mini-agent model`: a model for the reader's own program, that shows all it is sent."""

import json
import queue
import shlex
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn

from mini_agent import proxies
from mini_agent.cli.wire_events import Overhearer
from mini_agent.demo.stand_ins import StandIns
from mini_agent.errors import UserError
from mini_agent.model import human, provider_api
from mini_agent.model.loopback import Request, Server, Stream
from mini_agent.model.provider_api import Body
from mini_agent.model.relay import Relay
from mini_agent.model.wire import Watcher
from mini_agent.person import keyboard
from mini_agent.person.language import voice
from mini_agent.settings import Settings
from mini_agent.terminal import running
from mini_agent.terminal.transcript import Transcript

QUICK_SECONDS = 3  # an answer that comes within this can still have an HTTP status of its own


@dataclass
class Waiting:
    request: Body
    reply: Future[tuple[int, Any]] = field(default_factory=Future)
    is_wanted: bool = True


class Display(Watcher):
    def __init__(self) -> None:
        self.count, self.earlier = 0, list[Any]()

    def sending(self, request: Body) -> None:
        self.count += 1
        keyboard.say(f"\n=== Request {self.count} (+ marks a message that is new) ===")
        keyboard.show(laid_out(request, self.earlier))
        self.earlier = request["messages"]

    def received(self, request: Body, body: Body) -> None:
        keyboard.say(f"=== Reply {self.count} ===")
        keyboard.show(_json({"choices": body.get("choices")}))


def laid_out(request: Body, earlier: list[Any]) -> str:
    """The whole request, with a line for each setting and each message."""
    lines = [f"  {_json(k)}: {_json(v)}," for k, v in request.items() if k != "messages"]
    messages, rows = request["messages"], []
    for place, message in enumerate(messages, 1):
        is_new = messages[:place] != earlier[:place]
        rows.append(f"{'+' if is_new else ' '}   {_json(message)}")
    return "\n".join(["{", *lines, '  "messages": [', ",\n".join(rows), "  ]", "}"])


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def serve(settings: Settings, port: int, with_stand_ins: bool) -> NoReturn:
    """Requests arrive in the server's threads, and are answered here, where Ctrl-C works."""
    if settings.model.partition(":")[0] not in ("you", "script", "local"):
        raise UserError("--model must be you, script:FILE or local. Call a hosted model directly.")
    relay, waiting = Relay(settings), queue.Queue[Waiting]()
    relay.watchers.append(Display())
    if settings.json:
        relay.watchers.append(Overhearer(Transcript(settings, relay.endpoint.model)))
    try:
        server = Server(partial(_respond, relay.endpoint.model, waiting), port)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on port {port} ({error}). Choose another --port.") from None
    running.announce(settings)
    stand_ins = StandIns(server) if with_stand_ins else None
    more = stand_ins.env if stand_ins else {}
    _print_variables(server.url, relay.endpoint.model.split()[0], settings, more)
    if stand_ins and settings.model != "you":
        threading.Thread(target=stand_ins.keep_offering_phone, daemon=True).start()
    while True:
        if stand_ins and settings.model == "you" and waiting.empty():  # you play both, by turns
            stand_ins.offer_phone()
        with suppress(queue.Empty):
            turn = waiting.get(timeout=0.5)  # on Windows, Ctrl-C cannot break an endless wait
            if turn.is_wanted:
                you = partial(human.prompt, is_wanted=partial(getattr, turn, "is_wanted"))
                status, reply = relay.answer(turn.request, you)
                turn.reply.set_result((status, reply))
                if stand_ins:
                    stand_ins.pause()
                if status != 200:
                    keyboard.say(str(reply["error"].get("message")))


def _print_variables(url: str, model: str, settings: Settings, more: dict[str, str]) -> None:
    variables = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none", "AGENT_MODEL": model}
    variables |= more | {k: v for k, v in proxies.variables().items() if k.lower() == "no_proxy"}
    lines = [
        voice("The model is ready. In another terminal, set these, and run your program."),
        voice("\nmacOS and Linux:"),
        "  export " + " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items()),
        voice("\nWindows PowerShell:"),
        "  " + "; ".join(f'$env:{name}="{value}"' for name, value in variables.items()),
        voice("\nWaiting for a request. Ctrl-C stops."),
    ]
    print("\n".join(lines), file=sys.stderr if settings.json else sys.stdout, flush=True)


def _respond(model: str, waiting: queue.Queue[Waiting], http: Request) -> tuple[int, Any]:
    if provider_api.is_listing(http):
        return provider_api.listing(model)
    try:
        turn = Waiting(provider_api.accept(http))
    except provider_api.Refusal as refusal:
        keyboard.say(f"\nA request was refused, as a provider would refuse it: {refusal}")
        return refusal.reply
    waiting.put(turn)
    if wait([turn.reply], QUICK_SECONDS).done:
        return provider_api.as_asked(turn.request, *turn.reply.result())
    kind = "text/event-stream" if turn.request.get("stream") else "application/json"
    return 200, Stream(_slowly(turn), kind)


def _slowly(turn: Waiting) -> Iterator[bytes]:
    """Empty lines before the reply keep the program from timing out while you think."""
    try:
        while not wait([turn.reply], 0.5).done:
            yield b"\n"
    except GeneratorExit:
        turn.is_wanted = False
        keyboard.say("\nThe program has stopped waiting. Press Enter to go on.")
        raise
    _, reply = provider_api.as_asked(turn.request, *turn.reply.result())
    yield from reply.pieces if isinstance(reply, Stream) else [json.dumps(reply).encode()]
