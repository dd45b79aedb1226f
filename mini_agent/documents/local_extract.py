"""The local twins of LlamaCloud's extract and classify. The agent's own model does the reading."""

from mini_agent.documents import citations, file_reader
from mini_agent.documents.citations import Answer, Finding, Findings, Verdict
from mini_agent.errors import UserError
from mini_agent.model.consulting import consult
from v02_structured import Agent

MAX_BATCHES = 10  # model calls for one extraction


async def extract(agent: Agent, path: str, data: bytes, fields: dict[str, str]) -> Answer:
    document = await file_reader.read(path, data, None, agent.workspace.store)
    found = {name: Finding(field=name) for name in fields}
    for last_page, text in list(citations.batches(document))[:MAX_BATCHES]:
        missing = {name: fields[name] for name in fields if not found[name].value}
        task = f"Find {missing}. Copy each value, and a short quote around it, as printed."
        reply = await consult(agent, f"{task} Use null for what is absent.", text, Findings)
        found |= {each.field: each for each in reply.findings if each.field in missing}
        unread = citations.unread(document, last_page)
        if all(finding.value for finding in found.values()):
            break
    is_short = document.unread or last_page < len(document.pages)
    is_found = all(each.value for each in found.values())
    problem = "not every page was read" if is_short and not is_found else ""
    return citations.report(list(found.values()), document).after(unread, problem)


async def classify(agent: Agent, path: str, data: bytes, categories: dict[str, str]) -> Answer:
    document = await file_reader.read(path, data, None, agent.workspace.store)
    last_page, text = next(citations.batches(document))
    task = f"Which of {categories} is this document? Use null if none fits."
    verdict = await consult(agent, task, text, Verdict)
    if verdict.category not in (None, *categories):
        raise UserError(f"The model chose {verdict.category!r}, which is no category. Retry.")
    return verdict.answer().after(citations.unread(document, last_page))
