"""A script is one step, and starts again after a crash or a question. Its remote calls do not."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from mini_agent.durable.engine import Job
from mini_agent.errors import UserError
from mini_agent.protocols import Source, ToolResult

KEY = "script_calls:1"
Confirm = Callable[[str, bool], Awaitable[bool]]  # a call, and whether to ask afresh


class Calls:
    """The calls of one try at a step. `step` is the same for all of its tries, and `attempt` for
    those between which no question was answered."""

    def __init__(
        self, job: Job, step: int, attempt: int, confirm: Confirm, answers: dict[str, Any]
    ) -> None:
        self.job, self.attempt, self.confirm, self.answers = job, attempt, confirm, answers
        self.store, self.place, self.count = job.agent.workspace.store, [job.id, step], 0

    async def once(self, tool: Any, send: Callable[[], Awaitable[str]]) -> str:
        self.count += 1
        call = json.dumps([tool.tool_name(), tool.model_dump(mode="json")], ensure_ascii=False)
        key, old = f"{self.count} {call}", self.store.get(KEY, {})
        calls = old["calls"] if old.get("place") == self.place else {}

        async def note(state: Any) -> None:
            self.store.put(KEY, {"place": self.place, "calls": calls | {key: state}})
            await self.job.flush()

        match earlier := calls.get(key):
            case {"result": result}:
                return ToolResult(result, [Source("reported", [tool.tool_name()])])
            case {"error": error}:
                raise UserError(error)
            case {"sent": attempt} if not await self.confirm(call, attempt == self.attempt):
                raise UserError("It was interrupted, and not sent again. It may have happened.")
        await note({"sent": self.attempt})
        try:
            result = await send()
        except Exception as error:
            await note({"error": str(error)})
            raise
        except asyncio.CancelledError:
            raise
        except BaseException:  # it waits for approval, so nothing was sent
            await note(earlier)
            raise
        await note({"result": result})
        for question in [each for each in self.answers if each.startswith("Allow ")]:
            del self.answers[question]  # a yes is for one call
        return result
