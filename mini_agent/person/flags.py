"""The parser of flags, whose help is in the person's language."""

import argparse
from typing import NoReturn

from mini_agent.person.language import voice


class Help(argparse.RawDescriptionHelpFormatter):
    def start_section(self, heading: str | None) -> None:
        super().start_section(heading and voice(heading, "help"))

    def add_text(self, text: str | None) -> None:
        super().add_text(text and voice(text, "help"))

    def _split_lines(self, text: str, width: int) -> list[str]:
        if (said := voice(text, "help")) != text:
            return [said]  # textwrap breaks only at spaces, and takes a Han character for narrow
        return super()._split_lines(text, width)


class Parser(argparse.ArgumentParser):
    def format_help(self) -> str:
        return _headed(super().format_help())

    def error(self, message: str) -> NoReturn:
        said = voice(f"{self.prog}: error:", "help")
        self.exit(2, f"{_headed(self.format_usage())}{said} {voice(message, 'help')}\n")


def _headed(text: str) -> str:
    """Not in the formatter: argparse cuts this word off its own usage line, by its length."""
    return text.replace("usage: ", voice("usage: ", "help"), 1)
