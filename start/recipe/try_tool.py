"""Run one tool with no loop around it, so that nothing catches its error."""

import asyncio

import orders

import v03_fs_sandbox as v03

agent = orders.build(v03.Settings())
print(asyncio.run(orders.FindOrder(order="B7").run(agent)))
