"""Between a server's JSON Schema, which may be anything, and the little that strict mode takes."""

import json
import re
from typing import Any

from mini_agent.errors import UserError
from v02_structured import Schema

AS_JSON: Schema = {"arguments_json": {"type": "string"}}
RESERVED = {"tool", "type", "save_as", "sql_paths"}  # events and v11 have a use for these
TEXT, NULL = {"type": "string"}, {"type": "null"}
COMPOSED = {"$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties"}


def fields(schema: Schema) -> dict[str, Schema] | None:
    """The arguments in strict form, or None unless all are plain values or lists of them."""
    properties, required = schema.get("properties"), schema.get("required") or []
    if not isinstance(properties, dict) or not isinstance(required, list):
        return None
    if COMPOSED & schema.keys() or schema.get("additionalProperties"):
        return None
    found = {}
    for name, field in properties.items():
        if name in RESERVED or not re.fullmatch(r"[\w-]+", name) or not (kinds := _kinds(field)):
            return None
        if name not in required and NULL not in kinds:
            kinds.append(NULL)
        found[name] = {"anyOf": kinds} if len(kinds) > 1 else kinds[0]
    return found if all(str(name) in found for name in required) else None


def _kinds(field: Any) -> list[Schema]:
    match field:
        case {"anyOf": [only, {"type": "null"}]} if kinds := _kinds(only):
            return [*kinds, NULL]
        case {"type": "string", "enum": [str(), *_] as choices}:
            return [TEXT | {"enum": choices}]
        case {"type": "integer" | "number" as kind}:
            return [{"type": kind}, TEXT]  # the text is for a query
        case {"type": "string" | "boolean" as kind}:
            return [{"type": kind}]
        case {"type": "array", "items": items} if kinds := _kinds(items):
            return [{"type": "array", "items": {"anyOf": kinds} if kinds[1:] else kinds[0]}]
    return []


def explain(schema: Schema) -> str:
    """What a signature leaves out."""
    if fields(schema) is None:
        return f"arguments_json is a JSON object that fits {json.dumps(schema, ensure_ascii=False)}"
    notes = {name: field.get("description") for name, field in schema["properties"].items()}
    return " ".join(f"({name}: {note})" for name, note in notes.items() if note)


def arguments(schema: Schema, given: dict[str, Any]) -> Any:
    """From the model's form back to the server's. Strict mode writes "left out" as null."""
    if fields(schema) is not None:
        required = schema.get("required") or []
        return {name: each for name, each in given.items() if each is not None or name in required}
    try:
        if given.keys() == AS_JSON.keys():
            return json.loads(given["arguments_json"])
    except (TypeError, ValueError) as error:
        raise UserError(f"arguments_json must be a string of JSON: {error}") from error
    raise UserError("Put all of this tool's arguments in arguments_json.")


def validate(schema: Schema, values: Any) -> None:
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    known = fields(schema)
    if not isinstance(values, dict) or known is not None and values.keys() - known.keys():
        raise UserError("Nothing was sent: give an object with only this tool's arguments.")
    try:
        json.dumps(values, allow_nan=False, ensure_ascii=False).encode()  # or it alters in transit
        # Without a registry of its own, jsonschema would fetch any URL that a $ref names.
        kind = validators.validator_for(schema, Draft202012Validator)
        problem = exceptions.best_match(kind(schema, registry=Registry()).iter_errors(values))
    except Exception as error:
        raise UserError(f"Nothing was sent: the arguments cannot be checked: {error}") from error
    if problem:
        raise UserError(f"Nothing was sent: {problem.json_path}: {problem.message}")


def as_text(result: Any) -> str:
    parts = [_block(block) for block in result.content]
    has_text = any(block.type == "text" for block in result.content)
    if result.structured_content is not None and not has_text:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts) or "(The server returned nothing.)"


def _block(block: Any) -> str:
    item = getattr(block, "resource", block)
    if hasattr(item, "text"):
        return str(item.text)
    details = [block.type, getattr(item, "mime_type", None), getattr(item, "uri", None)]
    return f"[Not text, so not shown: {', '.join(str(each) for each in details if each)}]"
