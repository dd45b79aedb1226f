"""`mini-agent --stage v01`: .env, providers and the usual flags, around a file that stays bare.

v01 knows only three variables. They point it at its model, or at a relay that watches on the way.
"""

import os
import signal
import sys
from contextlib import redirect_stdout

from mini_agent import proxies
from mini_agent.cli.stages import stage
from mini_agent.errors import UserError
from mini_agent.settings import Settings
from mini_agent.terminal import running
from mini_agent.terminal.transcript import Transcript


def run_v01(settings: Settings, task: str | None, max_steps: str | None) -> int:
    from mini_agent.cli.wire_events import Overhearer, Pauser
    from mini_agent.model.relay import Relay

    if settings.sync:
        raise UserError("v01 has no --sync: it works on the disk itself. Use a later --stage.")
    v01, relay = stage("v01"), Relay(settings)
    events = Overhearer(Transcript(settings, relay.endpoint.model))
    if settings.json:
        relay.watchers.append(events)
    if settings.step:
        relay.watchers.append(Pauser())
    is_watched = settings.json or settings.step or settings.show_wire or settings.record
    url = relay.endpoint.url  # empty when you play the model
    needs_help = not url or relay.extras or proxies.for_url(url)
    endpoint = relay.serve() if is_watched or needs_help else relay.endpoint
    os.environ.update(
        AGENT_MODEL=endpoint.model, OPENAI_BASE_URL=endpoint.url, OPENAI_API_KEY=endpoint.key
    )
    os.environ.update(proxies.variables())
    if asks_you := settings.model == "you" or settings.step:
        signal.signal(signal.SIGINT, lambda *_: sys.exit(130))  # the prompt is in another thread
    if asks_you or endpoint.provider == "local":
        v01.TIMEOUT = None  # both are slow
    running.announce(settings)
    sys.argv[1:] = ["--workdir", str(settings.workdir)]
    sys.argv += ["--max-steps", str(settings.max_steps)] if max_steps else []
    sys.argv += ["--yes"] if settings.yes else []
    sys.argv += ["--", task] if task else []
    try:
        with redirect_stdout(sys.stderr if settings.json else sys.stdout):
            status = int(v01.main())
    except SystemExit as leaving:  # any command has been stopped; do not wait for that thread
        os._exit(int(leaving.code or 0))
    events.stop("cancelled" if status == running.STATUS["cancelled"] else "")
    return status
