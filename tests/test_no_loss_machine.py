"""Two terminals, the `files` command and the user's own editor, in any order, on one folder.

Every save and every write holds a word of its own, so the disk shows whose work it has.
"""

import asyncio
import io
import itertools
import json
import tempfile
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule
from support import act, finish

import v08_changes as v08
from mini_agent.cli import filecommands
from mini_agent.errors import UserError
from mini_agent.sandbox import Sandbox
from mini_agent.settings import Settings
from mini_agent.terminal import running, sync_prompt
from v02_structured import Completion

terminals, names = st.sampled_from([0, 1]), st.sampled_from(["a.txt", "a.txt", "b.txt"])
answers = st.sampled_from(["--sync", "y", "n", ""])


class Terminal:
    """A task whose scripted model is given one reply at a time."""

    def __init__(self, given, runner, began):
        self.agent, self.runner, self.began, self.words = v08.build(given), runner, began, set()
        self.agent.model.wrap(self.send)
        self.events = self.agent.run("Go")
        self.take(act("glob", pattern="*"))

    async def send(self, *_):
        return Completion({"role": "assistant", "content": json.dumps(self.reply)}, False, "", 1, 1)

    def take(self, reply):
        async def to_its_result():
            async for event in self.events:
                if (shown := event.to_dict())["type"] in ("observation", "stop"):
                    return shown

        self.reply = reply
        return self.runner.run(to_its_result())


class Folder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch, self.runner = tempfile.TemporaryDirectory(), asyncio.Runner()
        (work := Path(self.scratch.name, "work")).mkdir()
        model = {"model": "scripted", "base_url": "http://127.0.0.1:9", "env": {}}
        self.given = Settings(work, work.with_name("home"), **model, max_steps=999)
        self.clock, self.tasks = itertools.count(), {}
        self.began = {}  # for each word of the agent's, when its task began
        self.accepted = set()
        self.save("a.txt")

    def teardown(self):
        for task in self.tasks.values():
            task.agent.workspace.store.close()
        self.runner.close()
        self.scratch.cleanup()

    def disk(self):
        return {path.name: path.read_text() for path in self.given.workdir.iterdir()}

    def watch(self, work, answer="n", accepting=(), is_undo=False):
        """Run something of ours, and judge what it did to the disk."""
        before, said = self.disk(), io.StringIO()
        typed = patch("sys.stdin", io.StringIO(answer))
        with redirect_stderr(said), redirect_stdout(said), typed, suppress(UserError):
            work()
        after, said = self.disk(), said.getvalue()
        assert before.keys() <= after.keys()
        for name, text in after.items():
            if text == (old := before.get(name)):
                continue
            assert answer not in ("n", "") and f"{'replace' if old else 'create '} {name}\n" in said
            theirs = {word for word in text.split() if word in self.began}
            was_warned = answer == "y" and f"{name}\n    ! {sync_prompt.EARLIER}" in said
            assert answer == "export" or was_warned or theirs <= {*self.accepted, *accepting}
            self.accepted |= theirs
            for lost in set((old or "").split()) - set(text.split()):
                if lost.startswith("user") and not (is_undo or self.has_undone):
                    assert max(self.began[word] for word in theirs) > int(lost[4:])

    has_undone = False  # an undo restores bytes that are older than what they replace

    def task(self, terminal):
        if terminal not in self.tasks:
            began = next(self.clock)
            self.watch(
                lambda: self.tasks.update({terminal: Terminal(self.given, self.runner, began)})
            )
        return self.tasks[terminal]

    @rule(name=names)
    def save(self, name):
        (self.given.workdir / name).write_text(f"user{next(self.clock)} END")

    @rule(name=names)
    def delete(self, name):
        (self.given.workdir / name).unlink(missing_ok=True)

    @rule(terminal=terminals)
    def start(self, terminal):
        self.task(terminal)

    @rule(terminal=terminals, name=names, is_edit=st.booleans(), then=st.none() | answers)
    def write(self, terminal, name, is_edit, then):
        task, word = self.task(terminal), f"agent{next(self.clock)}"
        self.began[word] = task.began
        task.words.add(word)
        edit = act("edit_file", path=name, old="END", new=f"{word} END")
        whole = act("write_file", path=name, content=f"{word} END")
        self.watch(lambda: task.take(edit if is_edit else whole))
        if then:
            self.end(terminal, then)

    @rule(terminal=terminals, answer=answers)
    def end(self, terminal, answer):
        if task := self.tasks.pop(terminal, None):
            task.agent.settings = replace(self.given, sync=answer == "--sync")
            self.watch(
                lambda: running.offer_work(task.agent, task.take(finish())), answer, task.words
            )
            task.agent.workspace.store.close()

    @rule(action=st.sampled_from(["ls", "ls", "export"]))
    def files(self, action):
        sandbox = Sandbox(self.given)
        self.watch(lambda: filecommands.run(sandbox, action, []), action.replace("ls", "n"))
        sandbox.store.close()

    @rule(answer=answers, number=st.sampled_from(["", "", "1", "2", "3"]))
    def undo(self, answer, number):
        sandbox, given = Sandbox(self.given), replace(self.given, sync=answer == "--sync")
        undo, before = v08.Recorder(sandbox, given).undo, self.disk()
        self.watch(
            lambda: filecommands.on_history(sandbox, undo, number, given), answer, is_undo=True
        )
        for name, text in before.items():  # a save of the user's goes only if it is on record
            if text != self.disk()[name] and "agent" not in text:
                assert sandbox.store.sql("SELECT 1 FROM blobs WHERE data = ?", text.encode())
        self.has_undone = True
        sandbox.store.close()


TestFolder = Folder.TestCase
TestFolder.settings = settings(max_examples=60, stateful_step_count=25)
