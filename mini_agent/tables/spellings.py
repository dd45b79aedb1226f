"""One label in several spellings, which a filter, a grouping or a join would tell apart."""

import unicodedata

from mini_agent.readers.sheets import some
from mini_agent.tables.doubts import Doubt
from mini_agent.tables.sources import Source
from mini_agent.tables.terms import Term, unquoted

WAYS = ["as_spelt", "merged"]


def folded(label: str) -> str:
    return "".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".。")


def doubt(sources: list[Source], sql: str, terms: list[Term]) -> dict[str, list[str]]:
    """Raise the doubts, among the columns that the query depends on, whichever file each is in.
    Returns the spellings that each may be merged into: the query's own, or else any."""
    columns = {
        (part, slot.key): part.fields[slot.key].labels
        for source in sources
        for slot in source.slots
        for part in source.view.parts
        if slot.is_read and slot.key in part.fields
    }
    spelt: dict[str, dict[str, None]] = {}
    for label in dict.fromkeys(label for labels in columns.values() for label in labels):
        spelt.setdefault(folded(label), {})[label] = None
    typed = {unquoted(sql[term.start : term.end]) for term in terms if term.word[0] == "'"}
    chosen = {
        label: [each for each in same if each in typed][:1] or list(same)
        for same in spelt.values()
        if len(same) > 1
        for label in same
    }
    for (part, name), labels in columns.items():
        if odd := [spelt[folded(label)] for label in labels if label in chosen]:
            pairs = some(list(dict.fromkeys(" and ".join(map(repr, same)) for same in odd)), 3)
            part.doubts.append(Doubt(f"has one value in several spellings: {pairs}", WAYS, name))
    return chosen
