"""LobsterX's workflow, on files in its own virtual filesystem."""

import asyncio
import sys

from lobsterx.utils import get_workflow
from workflows_acp.events import InputEvent
from workflows_acp.tools.agentfs import load_all_files


async def main() -> None:
    await load_all_files()
    await get_workflow().run(start_event=InputEvent(prompt=sys.argv[1], mode="bypass"))


asyncio.run(main())
