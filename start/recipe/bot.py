"""The shop's agent, in Telegram."""

import asyncio

import shop

import v04_doc_tools as v04
import v05_telegram as v05

asyncio.run(v05.serve(shop.build, v04.Settings()))
