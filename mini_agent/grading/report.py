"""Running the checks, and printing the checklist."""

from mini_agent.grading import checks
from mini_agent.grading.trial import resolved
from mini_agent.person.language import voice
from mini_agent.text import printable


def grade(command: list[str]) -> int:
    """Returns 0 if the program has every basic behaviour."""
    command = resolved(command)
    _print("The model is scripted. Each run of your program has a temporary folder of its own.")
    passed = {}
    for title, group in {"Basic": checks.BASIC, "Hardened": checks.HARDENED}.items():
        _print(f"\n{title}")
        passed[title] = 0
        for check in group:
            passed[title] += _passes(check, command)
            if not checks.opening(*command).requests:
                _print("\nThe other checks need a request to reply to, so they were not run.")
                return 1
    basic = f"{passed['Basic']} of {len(checks.BASIC)}"
    _print(f"\nBasic: {basic}. Hardened: {passed['Hardened']} of {len(checks.HARDENED)}.")
    return int(passed["Basic"] < len(checks.BASIC))


def _passes(check: checks.Check, command: list[str]) -> bool:
    fault = check.run(command)
    _print(f"  [{'MISS' if fault else 'pass'}] {check.name}")
    if fault:
        _print(f"         Sent:     {check.sent}")
        _print(f"         Expected: {check.expected}")
        _print(f"         Got:      {fault}")
        _print(f"         Read:     {check.section}")
    return not fault


def _print(line: str) -> None:
    print(printable(voice(line)), flush=True)
