"""The shop's agent, in Telegram."""

import asyncio

import shop

import v04_doc_tools as v04
import v05_telegram as v05

v05.build = shop.build  # type: ignore
asyncio.run(v05.serve(v04.Settings()))
