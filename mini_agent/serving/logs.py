"""Logs that hold no key, whichever library writes them. The bot token is in every Telegram URL."""

import logging

from mini_agent.errors import UserError
from mini_agent.settings import Settings
from mini_agent.text import printable


def start(settings: Settings) -> None:
    class Redacting(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return printable(settings.redact(super().format(record)))

    level = settings.env.get("AGENT_LOG_LEVEL", "INFO").upper()
    if level not in logging.getLevelNamesMapping():
        raise UserError("AGENT_LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR.")
    handler = logging.StreamHandler()
    handler.setFormatter(Redacting("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=level, handlers=[handler], force=True)
    if level == "INFO":  # a line for every request would drown the rest
        for name in ("httpx", "httpx2", "uvicorn.access"):
            logging.getLogger(name).setLevel(logging.WARNING)
