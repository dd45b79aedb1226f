"""A mail merge: fill in {{column}}, and Word's own merge fields."""

import re

from mini_agent.editing.text import merge_fields, passages
from mini_agent.editing.text.files import File
from mini_agent.editing.text.word_changes import splice
from mini_agent.errors import UserError
from mini_agent.readers.sheets import some

PLACEHOLDER = re.compile(r"\{\{\s*([^{}]+?)\s*\}\}")


def key(name: str) -> str:
    """Word writes the column "First name" as First_name."""
    return re.sub(r"[\s_]+", " ", name).strip().casefold()


class Merge:
    def __init__(self, values: dict[str, str]) -> None:
        self.values = values
        self.used: list[str] = []

    def value(self, name: str) -> str:
        alike = (column for column in self.values if key(column) == key(name))
        if (column := name if name in self.values else next(alike, None)) is None:
            raise UserError(
                f"The document asks for {{{{{name}}}}}, but the columns are {list(self.values)}. "
                f'Add one to the query, with AS "{name}".'
            )
        self.used.append(column)
        return self.values[column]

    def run(self, file: File) -> list[str]:
        for story in file.stories():
            for paragraph, text in passages.texts_of(story):
                for found in reversed(list(PLACEHOLDER.finditer(text))):
                    splice(file, passages.Span(paragraph, *found.span()), self.value(found[1]))
            if file.is_word:
                merge_fields.fill(story, self.value)
        if not self.used:
            return ["The document has no {{column}} or merge field, so nothing was filled in."]
        return [f"Filled in {some([name for name in self.values if name in self.used], 20)}."]
