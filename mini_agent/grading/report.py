"""Running the checks, and printing the checklist."""

from mini_agent.grading import checks, syllabus
from mini_agent.grading.check import Check
from mini_agent.grading.trial import CannotRun, resolved
from mini_agent.person.language import voice
from mini_agent.text import printable


def grade(command: list[str], stage: str = "v01") -> int:
    """Returns 0 if the program passes. In chapter 1, the basic behaviours are enough for that."""
    command, marks = resolved(command), dict[str, str]()
    _print("The model is scripted. Each run of your program has a temporary folder of its own.")
    groups = {"Basic": checks.BASIC, "Hardened": checks.HARDENED}
    if stage != "v01":
        groups = {f"Chapter {int(stage[1:])}": syllabus.CHAPTERS[stage]}
    for title, group in groups.items():
        _print(f"\n{title}")
        for check in group:
            marks[check.name] = _mark(check, command, marks)
    passed = {title: sum(marks[c.name] == "pass" for c in group) for title, group in groups.items()}
    tallies = (voice(f"{title}: {passed[title]} of {len(groups[title])}.") for title in groups)
    _print("\n" + "\n".join(tallies))
    return int(any(marks[check.name] == "MISS" for check in next(iter(groups.values()))))


def _mark(check: Check, command: list[str], marks: dict[str, str]) -> str:
    try:
        if check.needs and marks[check.needs] != "pass":
            raise CannotRun(f"first pass: {check.needs}")
        fault = check.run(command)
    except CannotRun as why:
        _print(f"  [not run] {check.name}")
        _print(f"         Why:      {why}")
        return "not run"
    _print(f"  [{'MISS' if fault else 'pass'}] {check.name}")
    if fault:
        _print(f"         Sent:     {check.sent}")
        _print(f"         Expected: {check.expected}")
        _print(f"         Got:      {' '.join(fault.split())}")
        _print(f"         Read:     {check.section}")
    return "MISS" if fault else "pass"


def _print(line: str) -> None:
    print(printable(voice(line)), flush=True)
