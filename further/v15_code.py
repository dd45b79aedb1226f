"""v15: real jobs want a loop or one more option, and each option makes every request longer.

So the model writes code, in which the tools are functions. It runs in Monty, a Python with no
files, network or environment: it can do only what the tools can. Most tools then leave the
schema, and a job that was done once can be saved, and run again with no model.

Try it: mini-agent demo --stage v15
"""

from functools import partial
from typing import Any

import pydantic_monty as monty

import v02_structured as v02
import v08_changes as v08
import v09_verify as v09
import v14_delegate as v14
from mini_agent import terminal
from mini_agent.documents import workbook_tools
from mini_agent.pages import finishing_tools
from mini_agent.scripting import functions, interpreter, menu
from mini_agent.scripting.script import Script
from mini_agent.settings import Settings
from mini_agent.text import decode
from v02_structured import Action, Agent, Completion, Schema, Step, Tool

EVERYDAY = "read_file write_file edit_file glob grep parse query plan ask_user finish"
EVERYDAY += " run_python describe"
INSTRUCTIONS = """\
In run_python each tool but finish is a function with keyword arguments, which raises if it fails.
There query gives a list of dicts, glob a list of paths, and the others their whole text.
You see only what is printed. Use code for loops, for regular expressions, and for the "More tools":
describe those that you need, all at once, and then call them.
It is Python without open, yield, io or pandas. A generator expression is a list, and re.sub takes
no function. You can import re, json, csv, math, decimal, datetime, statistics, collections and
itertools.
Nothing is kept between runs. Never type data into code.
If the user wants a job done again later, write it to jobs/NAME.py and do it with run_job. Start it
with a docstring, take what varies from the dict `args`, and assert what it assumes of its inputs,
such as that every kind of row is one that it knows. Tell the user how to run it without you:
mini-agent run jobs/NAME.py name=value. If jobs/ has the job already, read it and run it."""


class RunPython(Tool):
    """Run Python, in which the tools are functions."""

    code: str

    async def run(self, agent: Agent) -> str:
        return await run_script(agent, self.code, {})


class RunJob(Tool):
    """Run a saved job, a Python file. Each of `args` is "name=value"."""

    path: str
    args: list[str] | None = None

    async def run(self, agent: Agent) -> str:
        code = decode(agent.workspace.read(self.path)).text
        return await run_script(agent, code, interpreter.named(self.args or []))


class Describe(Tool):
    """Get the arguments and the use of these tools."""

    tools: list[str]

    async def run(self, agent: Agent) -> str:
        return functions.described(agent, self.tools)


async def run_script(agent: Agent, code: str, args: dict[str, str]) -> str:
    """Monty stops at each call of a function that it does not know. We answer, and it goes on."""
    script = Script(agent, code, v09.task_of(agent))  # keeps v09's record of where figures are from
    recorder = next(part for part in agent.state if isinstance(part, v08.Recorder))
    step = partial(recorder.audit, partial(script.watch, functions.act), by="[script] ")
    async with interpreter.started(script) as session:
        pause = await session.feed_start(code, inputs={"args": args}, print_callback=script.print)
        while not isinstance(pause, monty.MontyComplete):
            if isinstance(pause, monty.AsyncFunctionSnapshot) and not pause.is_os_function:
                pause = await pause.resume(await answer(agent, step, pause))
            else:  # it wants a file, a variable of the environment, or an unknown name: an error
                pause = await pause.resume_auto()
    return await script.result(pause.output)


async def answer(agent: Agent, step: Step, call: monty.AsyncFunctionSnapshot) -> Any:
    """One call is an `Action` like any other, but what comes of it goes to the script."""
    try:
        tool = functions.tool_for(agent, str(call.function_name), call.args, call.kwargs)
    except (NameError, TypeError) as error:
        return {"exception": error}
    result = await step(agent, Action(tool))
    assert isinstance(result, functions.Returned)
    if result.is_error:
        return {"exception": RuntimeError(result.text)}
    return {"return_value": result.value}


class Menu:
    """The schema lists the everyday tools. The others get a line each, and a reply may still name
    them. Nothing here changes during a conversation, so a provider can cache it."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self.send = agent, agent.complete
        self.at_first: str | None = None  # the notes and remote tools, as the conversation began

    async def complete(self, messages: list[Any], shape: Schema) -> Completion:
        if "action" not in shape["properties"]:  # a side question, such as v09's
            return await self.send(messages, shape)
        agent, now = self.agent, menu.changing(self.agent)
        if self.at_first is None or len(agent.messages) == 1:
            self.at_first = now
        if now != menu.last_update(agent.messages, self.at_first):
            agent.tell(menu.UPDATE + now)  # at the end, where it costs the cache nothing
        listed = [tool for tool in agent.tools if tool.tool_name() in EVERYDAY.split()]
        others = [tool for tool in agent.tools if tool not in listed]
        described, small = v02.describe(tuple(listed))
        system = "\n\n".join([*menu.steady(agent, others), described, self.at_first]).strip()
        if agent.settings.model == "you":  # the keyboard offers only what the schema has
            small = shape
        return await self.send([{"role": "system", "content": system}, *agent.messages], small)


def build(settings: Settings) -> Agent:
    agent = v14.build(settings)
    agent.tools += [RunPython, Describe, RunJob, *workbook_tools.TOOLS, *finishing_tools.TOOLS]
    agent.instructions.append(INSTRUCTIONS)
    agent.complete = Menu(agent).complete  # type: ignore[method-assign]
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
