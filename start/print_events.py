import asyncio

import v02_structured as v02
from mini_agent.settings import Settings


async def main() -> None:
    agent = v02.build(Settings(model="you"))
    async for event in agent.run("Say hello."):
        print(event)


asyncio.run(main())
