"""Draw the tutorial's diagrams in both languages, and the architecture's, into docs/images/."""

from pathlib import Path

IMAGES = Path(__file__).parent.parent / "docs/images"
STYLE = """text{font:15px system-ui,sans-serif;text-anchor:middle;fill:#222}
.box{fill:#e0f2f1;stroke:#00796b}.name{font-weight:600}.note{font-size:13px;fill:#555}
.frame{fill:#fff8e1;stroke:#b08900}.arrow{fill:none;stroke:#555;marker-end:url(#tip)}"""
TIP = '<marker id="tip" markerWidth="9" markerHeight="8" refX="8" refY="4" orient="auto">'
TIP += '<path d="M0 0L9 4L0 8z" fill="#555"/></marker>'
STAGES = """loop/循环 schema/结构化 sandbox/沙箱 documents/文档 Telegram/Telegram HTTP/HTTP
plan/计划 undo/撤销 verify/核对 memory/记忆 MCP/MCP durable/断点续跑 editing/修改
sub-agents/子智能体 code/写代码"""


class Drawing:
    """Any text may be "English/Chinese"."""

    def __init__(self, language: str = "") -> None:
        self.language, self.parts = language or "en", list[str]()
        self.suffix = language and f"-{language}"

    def text(self, x: int, y: int, words: str, kind: str = "note") -> None:
        said = words.split("/")[0 if self.language == "en" else -1]
        self.parts.append(f'<text x="{x}" y="{y}" class="{kind}">{said}</text>')

    def box(self, x: int, y: int, name: str, note: str) -> None:
        size = 'width="120" height="54" rx="8"'
        self.parts.append(f'<rect x="{x - 60}" y="{y - 27}" {size} class="box"/>')
        self.text(x, y - 3, name, "name")
        self.text(x, y + 16, note)

    def arrow(self, path: str) -> None:
        self.parts.append(f'<path d="{path}" class="arrow"/>')

    def save(self, name: str, width: int, height: int) -> None:
        size = f'width="{width}" height="{height}"'
        head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {size}>'
        lines = [head, f"<style>{STYLE}</style>", TIP, f'<rect {size} fill="#fff"/>', *self.parts]
        text = "\n".join([*lines, "</svg>\n"])
        (IMAGES / f"{name}{self.suffix}.svg").write_text(text, encoding="utf-8")


def loop(d: Drawing) -> None:
    d.box(70, 45, "You/你", "give a task/交代任务")
    d.box(270, 45, "Context/上下文", "all said so far/至今的全部对话")
    d.box(470, 45, "Model/模型", "only writes text/只会写字")
    d.box(270, 165, "Tool/工具", "your code/你的代码")
    d.box(470, 235, "Answer/回答", "or a limit is hit/或者触及上限")
    for path in ("M130 45H210", "M330 45H410", "M440 72V165H330", "M270 138V72", "M500 72V208"):
        d.arrow(path)
    d.text(385, 155, "an action/一个动作")
    d.text(222, 110, "result or error/结果或报错")
    d.save("loop", 545, 275)


def events(d: Drawing) -> None:
    d.box(70, 45, "Input", "the task/任务")
    d.box(270, 45, "Thought", "a proposal/打算做什么")
    d.box(470, 45, "Action", "about to run/即将执行")
    d.box(270, 165, "Observation", "what happened/发生了什么")
    d.box(470, 235, "Stop", "with a reason/带着原因")
    for path in ("M130 45H210", "M330 45H410", "M440 72V165H330", "M270 138V72", "M500 72V208"):
        d.arrow(path)
    steps = {"start": (170, 36), "decide": (370, 36), "act": (385, 155), "observe": (238, 110)}
    for name, (x, y) in (steps | {"finish": (522, 145)}).items():
        d.text(x, y, name)
    d.save("events", 545, 275)


def row(d: Drawing, y: int, *boxes: tuple[str, str], left: int = 70, gap: int = 160) -> None:
    """Boxes from left to right, with an arrow from each to the next."""
    for place, (name, note) in enumerate(boxes):
        d.box(x := left + place * gap, y, name, note)
        if place:
            d.arrow(f"M{x - gap + 60} {y}H{x - 60}")


def calls(d: Drawing) -> None:
    d.box(70, 35, "Program/你的程序", "keeps messages/保管消息")
    d.box(450, 35, "Model/模型", "keeps nothing/什么都不记")
    d.parts.append('<path d="M70 62V290M450 62V290" stroke="#bbb"/>')
    said = [
        "the question + the list of tools/问题 + 工具清单",
        "“run read_file on notes.txt”/“请用 read_file 读 notes.txt”",
    ]
    said += ["all of the above + the file's text/上面的全部内容 + 文件里的文字", "the answer/回答"]
    for place, (y, words) in enumerate(zip((100, 140, 230, 270), said, strict=True)):
        d.arrow(f"M450 {y}H70" if place % 2 else f"M70 {y}H450")
        d.text(260, y - 8, words)
    d.arrow("M70 165h30v25H70")
    d.text(172, 182, "it reads the file/程序去读文件")
    d.save("calls", 520, 300)


def guards(d: Drawing) -> None:
    first = ("Ask/询问", "20 times at most/最多 20 次"), ("Check/检查", "is it whole?/回复完整吗？")
    row(d, 45, *first, ("Run/执行", "if you allow it/先征得你同意"), gap=190)
    d.box(260, 205, "Append/追加", "result or error/结果或报错")
    for path in ("M450 72V205H320", "M200 205H70V72", "M260 72V112"):
        d.arrow(path)
    d.text(260, 130, "stop: an answer, or a bad reply/停下：得到回答，或回复不可用")
    d.text(385, 195, "cut if huge/太长就截短")
    d.save("guards", 520, 245)


def schema(d: Drawing) -> None:
    first = ("Model/模型", "has the schema/拿到 schema"), ("Reply/回复", "JSON text/一段 JSON")
    row(d, 45, *first, ("Validate/校验", "does it fit?/合不合格？"), gap=190)
    d.box(450, 165, "Tool/工具", "runs the action/执行 action")
    d.arrow("M470 72V138")
    d.arrow("M420 72V110H70V72")
    d.text(495, 110, "fits/合格")
    d.text(240, 130, "does not fit: say why, and ask again/不合格：说明原因，再问一次")
    d.save("schema", 530, 205)


def wrapper(d: Drawing) -> None:
    d.parts.append('<rect x="165" y="10" width="200" height="150" rx="8" class="frame"/>')
    d.text(265, 32, "no_commands", "name")
    row(
        d,
        75,
        ("Action", "about to run/即将执行"),
        ("act", "runs the tool/执行工具"),
        ("Observation", "what happened/发生了什么"),
        gap=195,
    )
    d.arrow("M182 75V140H460V102")
    d.text(270, 132, "a command: skip act/是命令：跳过 act")
    d.save("wrapper", 530, 172)


def sandbox(d: Drawing) -> None:
    d.box(70, 75, "Your folder/你的文件夹", "the real files/真正的文件")
    d.box(290, 75, "Sandbox/沙箱", "copies, in SQLite/SQLite 里的副本")
    d.box(490, 75, "Tools/工具", "for the model/供模型调用")
    for path in ("M130 60H230", "M230 90H130", "M350 60H430", "M430 90H350"):
        d.arrow(path)
    labels = {"pull": (180, 52), "sync": (180, 108), "read": (390, 52), "write": (390, 108)}
    labels |= {
        "keys stay behind/密钥不带过去": (180, 30),
        "only after your yes/你同意之后": (180, 130),
    }
    for words, (x, y) in (labels | {"each path is checked/每个路径都检查": (390, 130)}).items():
        d.text(x, y, words)
    d.save("sandbox", 560, 148)


def figures(d: Drawing) -> None:
    d.box(260, 40, "Model/模型", "writes the query/写查询语句")
    d.arrow("M260 67V123")
    d.text(335, 100, "SELECT sum(...)")
    ends = ("Workbook/工作簿", "your figures/你的数据"), ("Report/汇报", "854,200")
    row(d, 150, ends[0], ("SQLite", "does the sum/负责计算"), ends[1], gap=190)
    d.save("figures", 520, 190)


def shell(d: Drawing) -> None:
    way_in = ("poll", "fetch, check/取消息，查名单"), ("receive", "what is it?/这是什么消息？")
    row(d, 45, *way_in, ("Queue/队列", "tasks wait here/任务在此排队"), left=110, gap=170)
    d.box(450, 145, "work", "the agent runs/运行智能体")
    d.box(280, 145, "ask", "a question/提问")
    d.box(110, 245, "say, send_file", "answer and files/回答和文件")
    d.box(110, 145, "Telegram", "your phone/你的手机")
    for path in ("M450 72V118", "M450 172V290H110V272", "M110 218V172", "M110 118V72"):
        d.arrow(path)
    d.arrow("M390 145H340")
    d.arrow("M220 145H170")
    d.text(280, 281, "Stop")
    d.save("shell", 530, 305)


def anatomy(d: Drawing) -> None:
    d.box(70, 140, "Ears, mouth/耳朵和嘴", "the chat (5)/聊天入口（5）")
    d.box(260, 140, "Nerve/神经", "the loop (1, 2)/循环（1、2）")
    d.box(260, 35, "Brain/大脑", "the model (0)/模型（0）")
    d.box(260, 245, "Memory/记忆", "the context (0)/上下文（0）")
    d.box(450, 140, "Eyes, hands/眼睛和手", "the tools (1, 4)/工具（1、4）")
    d.box(450, 245, "Sandbox/沙箱", "copies only (3)/只有副本（3）")
    for path in ("M130 130H200", "M200 150H130", "M320 130H390", "M390 150H320"):
        d.arrow(path)
    for x, top in ((260, 62), (260, 167), (450, 167)):
        d.arrow(f"M{x - 10} {top + 51}V{top}")
        d.arrow(f"M{x + 10} {top}v51")
    d.text(335, 92, "the schema (2)/schema（2）")
    d.save("anatomy", 520, 285)


def edit(d: Drawing) -> None:
    d.box(260, 40, "Model/模型", "says what to do/只说改哪里")
    ends = (
        ("Original/原文件", "all its parts/全部部件"),
        ("Result/成品", "the rest is kept/其余原样保留"),
    )
    row(d, 150, ends[0], ("Editor/编辑器", "all or nothing/全改或不改"), ends[1], gap=190)
    for path in ("M245 67V123", "M275 123V67", "M450 123V40H320"):
        d.arrow(path)
    d.text(205, 100, "old, new")
    d.text(335, 100, "or what is near/或者：最像哪句")
    d.text(390, 32, "view")
    d.save("edit", 520, 190)


def talk(d: Drawing, name: str, *ends: tuple[str, str], said: list[str]) -> None:
    """Two parties, who speak in turn."""
    bottom = 75 + 38 * len(said)
    for x, end in zip((70, 450), ends, strict=True):
        d.box(x, 35, *end)
        d.parts.append(f'<path d="M{x} 62V{bottom}" stroke="#bbb"/>')
    for place, words in enumerate(said):
        y = 100 + 38 * place
        d.arrow(f"M450 {y}H70" if place % 2 else f"M70 {y}H450")
        d.text(260, y - 8, words)
    d.save(name, 520, bottom + 10)


def ticket(d: Drawing) -> None:
    said = ["here is a task/这是任务", "its id, at once/马上给你一个编号"]
    said += ["how is that id doing?/这个编号怎么样了？", "pending/还在做"]
    said += ["and now?/现在呢？", "success: the answer and the files/做完了：回答和文件"]
    ends = (
        ("Client/客户端", "any program/任何程序"),
        ("Server/服务器", "queue + agent/队列 + 智能体"),
    )
    talk(d, "ticket", *ends, said=said)


def plan(d: Drawing) -> None:
    first = ("Model/模型", "says finish/说做完了"), ("Plan/计划", "any open item?/还有没做的吗？")
    row(d, 45, *first, ("Answer/回答", "goes to you/交给你"), gap=190)
    d.arrow("M260 72V110H70V72")
    d.text(355, 36, "no/没有")
    d.text(165, 130, "yes: send it back, once/有：退回去一次")
    d.save("plan", 520, 145)


def history(d: Drawing) -> None:
    first = ("Any tool/任何工具", "writes a file/要写文件"), ("record", "wraps write/包着 write")
    row(d, 45, *first, ("Sandbox/沙箱", "the new version/新版本"), gap=190)
    d.box(260, 155, "History/历史", "before and after/改前和改后")
    d.box(450, 155, "You/你", "diff, undo, log")
    for path in ("M260 72V128", "M320 155H390", "M450 128V72"):
        d.arrow(path)
    d.text(475, 105, "undo")
    d.save("history", 520, 195)


def levels(d: Drawing) -> None:
    first = (
        ("A figure/一个数字", "in the report/写在汇报里"),
        ("Queried?/查出来的？", "by SQL/出自 SQL"),
    )
    last = (
        ("Seen?/模型见过？", "in a source/在来源里"),
        ("Unverified/未能证实", "it goes back/退回去"),
    )
    row(d, 45, *first, *last)
    d.box(230, 155, "Computed/由查询算出", "trust the query/信得过查询就行")
    d.box(390, 155, "Matched/与来源相符", "read the source/最好看看原文")
    for x in (230, 390):
        d.arrow(f"M{x} 72V128")
        d.text(x + 18, 105, "yes/是")
        d.text(x + 78, 36, "no/否")
    d.save("levels", 620, 195)


def compaction(d: Drawing) -> None:
    task, recent = ("The task/任务", "word for word/一字不改"), ("Latest/最近几轮", "kept/保留")
    old = ("Old rounds/早先各轮", "the bulk of it/占了大头")
    for y, middle in ((40, old), (150, ("Summary/摘要", "a few lines/寥寥几行"))):
        for x, box in zip((160, 290, 420), (task, middle, recent), strict=True):
            d.box(x, y, *box)
    for x in (160, 290, 420):
        d.arrow(f"M{x} 67V123")
    d.text(50, 45, "before/压缩前")
    d.text(50, 155, "after/压缩后")
    d.text(343, 100, "one model call/调一次模型")
    d.save("compaction", 490, 190)


def remote(d: Drawing) -> None:
    said = [
        "which tools have you?/你有哪些工具？",
        "names, descriptions, schemas/名字、说明和 schema",
    ]
    said += ["(after your yes) call this one/（你同意之后）调用这一个", "its result/结果"]
    ends = (
        ("Our agent/我们的程序", "the MCP client/MCP 客户端"),
        ("Ledger/台账", "an MCP server/MCP 服务器"),
    )
    talk(d, "remote", *ends, said=said)


def crash(d: Drawing) -> None:
    steps = [f"Step {n}/第 {n} 步" for n in range(1, 5)]
    saved, loaded, runs = "runs, is saved/执行并保存", "loaded/直接读出", "runs/执行"
    row(d, 55, *zip(steps, (saved, saved, "cut short/被打断"), strict=False), gap=150)
    row(d, 175, *zip(steps, (loaded, loaded, "runs again/重新执行", runs), strict=True), gap=150)
    for x in (70, 220):
        d.arrow(f"M{x} 82V148")
    d.text(145, 120, "checkpoints/检查点")
    d.text(70, 18, "first process/第一个进程")
    d.text(70, 222, "second process/第二个进程")
    d.save("crash", 590, 235)


def children(d: Drawing) -> None:
    d.box(260, 40, "Parent/父智能体", "a small context/上下文很小")
    for n, x in enumerate((70, 260, 450), 1):
        d.box(x, 170, f"Sub-agent {n}/子智能体 {n}", f"reads file {n}/只读文件 {n}")
    for path in ("M200 30H60V143", "M80 143V50H200", "M250 67V143", "M270 143V67"):
        d.arrow(path)
    for path in ("M320 50H440V143", "M460 143V30H320"):
        d.arrow(path)
    d.text(215, 110, "a brief/任务说明")
    d.text(325, 110, "a short answer/简短的回答")
    d.save("children", 520, 210)


def script(d: Drawing) -> None:
    d.box(70, 45, "Model/模型", "writes it once/只写一次")
    d.box(70, 165, "Saved job/作业", "needs no model/不用模型")
    d.box(290, 45, "Script/脚本", "runs in Monty/在 Monty 里运行")
    d.box(510, 45, "Tools/工具", "the only way out/唯一的出口")
    d.box(510, 165, "Sandbox/沙箱", "a working copy/文件的副本")
    for path in ("M130 35H230", "M230 55H130", "M350 35H450", "M450 55H350"):
        d.arrow(path)
    for path in ("M130 165H290V72", "M510 72V138"):
        d.arrow(path)
    d.text(180, 27, "code/代码")
    d.text(180, 73, "what it prints/打印的内容")
    d.text(400, 27, "many calls/多次调用")
    d.text(400, 73, "whole results/完整的结果")
    d.text(210, 157, "next month/下个月")
    d.save("script", 580, 205)


def evaluation(d: Drawing) -> None:
    first = (
        ("Tuning half/调优的一半", "run, and score/运行并打分"),
        ("Read/读记录", "why did it fail?/为什么失败？"),
    )
    row(d, 45, *first, ("Change/改一处", "prompt or tool/提示词或工具"), gap=190)
    d.box(450, 175, "Held out/留出的一半", "only score it/只打分，不看")
    for path in ("M430 72V105H70V72", "M470 72V148"):
        d.arrow(path)
    d.text(250, 123, "as often as you like/来回多少次都行")
    d.text(500, 115, "last/最后")
    d.save("evaluation", 530, 215)


def stages(d: Drawing) -> None:
    places = [(70, 45), (220, 45), (370, 45), (520, 45), (220, 135), (370, 135)]
    places += [(520, 225), (370, 225), (220, 225), (70, 225), (70, 315), (70, 405), (220, 315)]
    places += [(370, 315), (520, 315)]
    for number, ((x, y), idea) in enumerate(zip(places, STAGES.split(), strict=True), 1):
        d.box(x, y, f"v{number:02}", idea)
    for x in (130, 280, 430):
        d.arrow(f"M{x} 45h30")
        d.arrow(f"M{x + 30} 225h-30")
    for path in ("M540 72V198", "M500 72V135H430", "M500 90H220V108", "M70 252V288", "M130 315h30"):
        d.arrow(path)
    d.arrow("M70 342V378")
    d.arrow("M280 315h30")
    d.arrow("M430 315h30")
    d.text(90, 140, "ways to reach it/两种入口")
    d.save("stages", 590, 445)


def rooms(d: Drawing) -> None:
    layers = [
        [("cli", "the command")],
        [("v06 ... v15", "further stages")],
        [("terminal", "a person"), ("serving", "chat and HTTP"), ("durable", "checkpoints")]
        + [("checking", "tracing figures"), ("remote", "MCP")],
        [("model", "calls and budget"), ("sandbox", "what is stored")]
        + [("documents", "read, query, write"), ("editing", "change, convert")],
        [("v01 ... v05", "the five files")],
    ]
    for depth, boxes in enumerate(layers):
        y = 40 + depth * 84
        for place, (name, note) in enumerate(boxes):
            d.box(350 + place * 136 - (len(boxes) - 1) * 68, y, name, note)
        if depth:
            d.arrow(f"M350 {y - 55}v24")
            d.text(380, y - 39, "loads" if depth == 1 else "uses")
    d.save("rooms", 700, 416)


if __name__ == "__main__":
    for language in ("en", "zh"):
        course = loop, calls, guards, schema, events, wrapper, sandbox, figures, shell, anatomy
        further = ticket, plan, history, levels, compaction, remote, crash, edit, children
        for draw in (*course, *further, script, evaluation, stages):
            draw(Drawing(language))
    rooms(Drawing())
