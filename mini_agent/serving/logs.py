"""Logs that hold no key, whichever library writes them. The bot token is in every Telegram URL."""

import json
import logging
from contextvars import ContextVar

from mini_agent.errors import UserError
from mini_agent.settings import Settings
from mini_agent.text import printable

task: ContextVar[str] = ContextVar("task", default="")


def start(settings: Settings) -> None:
    class Redacting(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            if settings.env.get("AGENT_LOG_FORMAT") != "json":
                return printable(settings.redact(super().format(record)))
            line = {"time": self.formatTime(record), "level": record.levelname}
            line |= {"task": getattr(record, "task", task.get()), "message": record.getMessage()}
            line |= {"error": self.formatException(record.exc_info)} if record.exc_info else {}
            return settings.redact(json.dumps(line))

    level = settings.env.get("AGENT_LOG_LEVEL", "INFO").upper()
    if level not in logging.getLevelNamesMapping():
        raise UserError("AGENT_LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR.")
    handler = logging.StreamHandler()
    handler.setFormatter(Redacting("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=level, handlers=[handler], force=True)
    if level == "INFO":  # a line for every request would drown the rest
        for name in ("httpx", "httpx2", "uvicorn.access"):
            logging.getLogger(name).setLevel(logging.WARNING)
