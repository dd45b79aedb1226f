"""Follow one script: what it has read, what it puts in files, and what it prints."""

import re

from mini_agent.checking import figures, outputs, provenance
from mini_agent.checking.facts import Shown
from mini_agent.checking.provenance import Asked, Draft, Trust
from mini_agent.checking.tool_call import Call
from mini_agent.protocols import Source, ToolResult
from mini_agent.readers.sheets import some
from mini_agent.scripting import literals
from v02_structured import Action, Agent, Event, Observation, Step, Tool

MAX_PRINTED = 1_000_000  # characters
MAX_SHOWN = 18_000
MAX_DRAFT = 20_000  # characters; of a longer one, only the lines with something typed are kept
BY_A_MODEL = ("extract", "delegate")
READING = ("file", "told", "reported")
NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
MARKS = re.compile(r"(\{\{.*?\}\}|\[table \d+\])", re.S)  # a query, a formula, a table's place


class ScriptsCall(Call):
    """Of what a script gives to a writer, the model typed only some."""

    def __init__(self, script: "Script", tool: Tool | None) -> None:
        super().__init__(script.agent, tool, script.task)
        self.script = script

    async def draft(self, text: str | None, is_whole: bool = True) -> Draft:
        return self.script.revised(await super().draft(text, is_whole))


class Script:
    def __init__(self, agent: Agent, code: str, task: int) -> None:
        self.agent, self.code, self.task = agent, code, task
        self.typed, self.spelt = literals.typed(code), set(figures.numbers(code))
        self.read: dict[str, Trust] = {}  # by file, or by remote tool
        self.written: dict[str, None] = {}
        self.printed, self.pictures = "", list[str]()

    def print(self, _stream: str, text: str) -> None:
        if len(self.printed) + len(text) > MAX_PRINTED:
            raise MemoryError(f"A script may print {MAX_PRINTED:,} characters. Write a file.")
        self.printed += text

    async def watch(self, step: Step, agent: Agent, event: Action) -> Event:
        """A result goes to the script, and so is no evidence for what the model types."""
        with ScriptsCall(self, event.tool) as call:
            result = await step(agent, event)
        self.written |= dict.fromkeys(call.before)
        if not isinstance(result, Observation) or result.is_error:
            return result
        self.pictures += result.pictures
        sources = await call.record_files(result.sources)
        if call.before:  # it wrote files, and so gave the script nothing to work on
            return result
        tool = event.tool.tool_name()
        for ran in call.ran:
            for name, lines in ran.result.origins.items():
                self._note(name, await call.trust({name: lines}, ran.sql))
        for source in (each for each in sources if each.kind in READING):
            for name in source.names:
                trust = await call.trust({name: ""}, is_old=False)
                if source.kind == "reported" or tool in BY_A_MODEL:
                    trust.level = provenance.worst(trust.level, "matched")  # somebody's word
                self._note(name, trust)
        if tool in BY_A_MODEL and "UNVERIFIED" in vars(result)["value"]:
            doubt = f"{tool} holds figures that have no source"
            self._note(tool, Trust(level="unverified", doubt=doubt))
        return result

    def adopt(self, job: "Script") -> None:
        """What a job gives to the script that ran it is only as good as the job."""
        self.read |= job.read
        self.typed |= job.typed
        if job.code not in self.code:
            self.code += f"\n\n# The job that it runs:\n{job.code}"

    def _note(self, name: str, trust: Trust) -> None:
        if (old := self.read.get(name)) and trust.origin not in old.origin:
            trust.origin = old.origin[:2_000] + trust.origin.removeprefix(name)
            trust.level, trust.doubt = (
                provenance.worst(old.level, trust.level),
                old.doubt or trust.doubt,
            )
        elif old:
            return
        self.read[name] = trust

    def _trust(self) -> Trust:
        every = list(self.read.values())
        level = provenance.worst(*(each.level for each in every)) if every else "matched"
        doubt = next((each.doubt for each in every if each.doubt), "")
        origin = provenance.listed([each.origin for each in every])
        return Trust(level=level, doubt=doubt, origin=origin)

    def revised(self, draft: Draft) -> Draft:
        """Of a writer's arguments, only what the script spells out was typed by the model."""
        parts = MARKS.split(text := draft.text or "")
        if {_value(each) for each in NUMBER.findall(" ".join(parts[::2]))} <= self.spelt:
            return draft

        def sealed(found: re.Match[str]) -> str:
            return found[0] if _value(found[0]) in self.typed else found[0].translate(figures.SEAL)

        parts[::2] = [NUMBER.sub(sealed, each) for each in parts[::2]]
        lines = "".join(parts).split("\n")
        if len(text) > MAX_DRAFT:
            lines = lines[:2] + [
                x for x in lines[2:] if NUMBER.search(x) or outputs.PLACEHOLDER.search(x)
            ]
        start = "\n".join(text.split("\n")[:14])[:1_500] + (
            "\n\n..." if text.count("\n") > 13 else ""
        )
        about = self._trust().model_dump()
        about["constants"] = list(literals.constants(self.code))
        asked = Asked(sql=self.code, names=[*self.read], rows=start, count=0, **about)
        return Draft(
            text="\n".join(lines), queries=[*draft.queries, asked], is_whole=draft.is_whole
        )

    async def seen(self) -> str:
        """What it printed, as the model will see it. That is evidence, if the script is sound."""
        text, trust = self.printed.strip(), self._trust()
        if len(text) > MAX_SHOWN:
            text = text[:MAX_SHOWN].rstrip("0123456789.,") + "\n[Cut here. Print less.]"
        call, constants = ScriptsCall(self, None), list(literals.constants(self.code))
        if trust.level != "unverified" and not await call.tracer.invented(constants):
            names, echoes = list(self.read)[:200] or ["a script"], sorted(self.typed)
            call.keep(Shown(names, text, self.code, echoes, trust.origin))
        return text

    async def result(self, last: object) -> ToolResult:
        """`last` is the value of its last line, which a model often takes for printed."""
        self.printed += "" if last is None else str(last)[: MAX_SHOWN + 1]
        lines = [await self.seen() or "It printed nothing."]
        wrote = f"It wrote {some(list(self.written), 20)}."
        if self.written and wrote not in lines[0]:  # a job that it ran may have said so
            lines.append(wrote)
        files = [name for name in self.read if name in self.agent.workspace.sizes()]
        return ToolResult("\n".join(lines), [Source("scripted", files)], self.pictures[-3:])


def _value(number: str) -> float:
    return float(number.replace(",", ""))
