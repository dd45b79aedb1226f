"""Draw the tutorial's diagrams in both languages, and the architecture's, into docs/images/."""

from pathlib import Path

IMAGES = Path(__file__).parent.parent / "docs/images"
STYLE = """text{font:15px system-ui,sans-serif;text-anchor:middle;fill:#222}
.box{fill:#e0f2f1;stroke:#00796b}.name{font-weight:600}.note{font-size:13px;fill:#555}
.arrow{fill:none;stroke:#555;marker-end:url(#tip)}"""
TIP = '<marker id="tip" markerWidth="9" markerHeight="8" refX="8" refY="4" orient="auto">'
TIP += '<path d="M0 0L9 4L0 8z" fill="#555"/></marker>'
STAGES = """loop/循环 schema/结构化 sandbox/沙箱 documents/文档 Telegram/Telegram HTTP/HTTP
plan/计划 undo/撤销 verify/核对 memory/记忆 MCP/MCP durable/断点续跑"""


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


def stages(d: Drawing) -> None:
    places = [(70, 45), (220, 45), (370, 45), (520, 45), (220, 135), (370, 135)]
    places += [(520, 225), (370, 225), (220, 225), (70, 225), (70, 315), (220, 315)]
    for number, ((x, y), idea) in enumerate(zip(places, STAGES.split(), strict=True), 1):
        d.box(x, y, f"v{number:02}", idea)
    for x in (130, 280, 430):
        d.arrow(f"M{x} 45h30")
        d.arrow(f"M{x + 30} 225h-30")
    for path in ("M540 72V198", "M500 72V135H430", "M500 90H220V108", "M70 252V288", "M130 315h30"):
        d.arrow(path)
    d.text(90, 140, "ways to reach it/两种入口")
    d.save("stages", 590, 355)


def rooms(d: Drawing) -> None:
    layers = [
        [("cli", "the command")],
        [("v01 ... v12", "the stages")],
        [("terminal", "a person"), ("serving", "chat and HTTP"), ("durable", "checkpoints")]
        + [("checking", "tracing figures"), ("remote", "MCP")],
        [("model", "calls and budget"), ("documents", "read, query, write")],
        [("protocols", "agent, workspace"), ("workspace", "what is stored")]
        + [("settings", "errors, text")],
    ]
    for row, boxes in enumerate(layers):
        y = 40 + row * 84
        for place, (name, note) in enumerate(boxes):
            d.box(350 + place * 136 - (len(boxes) - 1) * 68, y, name, note)
        if row:
            d.arrow(f"M350 {y - 55}v24")
            d.text(380, y - 39, "loads" if row == 1 else "uses")
    d.save("rooms", 700, 416)


if __name__ == "__main__":
    for language in ("en", "zh"):
        for draw in (loop, events, stages):
            draw(Drawing(language))
    rooms(Drawing())
