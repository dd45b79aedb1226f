"""What a reply says, and the tokens that it took. Servers leave out any field they please."""

import json
from typing import Any

from mini_agent.model.messages import PICTURE_TOKENS, pictures_of, without_pictures
from mini_agent.protocols import Message
from v02_structured import Completion

FILTERED = "The provider's content filter stopped the reply."


class Metered(Completion):
    """A completion that knows how many of its `tokens_in` went through the provider's cache."""

    cache_read = 0
    cache_written = 0


def completion_of(request: dict[str, Any], body: dict[str, Any]) -> Completion:
    """A missing reply reads as an empty one."""
    choices = body.get("choices")
    choice = _mapping(choices[0] if isinstance(choices, list) and choices else None)
    message = {k: v for k, v in _mapping(choice.get("message")).items() if v not in (None, [])}
    message.pop("tool_calls", None)  # none were offered, and each would need a result of its own
    content = message.get("content", "")
    if isinstance(content, list):
        content = "".join(str(_mapping(part).get("text", "")) for part in content)
    message |= {"role": "assistant", "content": str(content)}
    reason, usage = choice.get("finish_reason"), _mapping(body.get("usage"))
    counts = usage | _mapping(usage.get("prompt_tokens_details"))
    counts = {name: count for name, count in counts.items() if isinstance(count, int)}
    # What the server did not count is estimated, so that the budget still holds.
    sent = counts["prompt_tokens"] if "prompt_tokens" in counts else estimate(request["messages"])
    written = counts.get("completion_tokens", estimate([message]))
    with_thinking = counts.get("total_tokens", 0) - sent  # Gemini counts it only there
    refusal = str(message.get("refusal") or (FILTERED if reason == "content_filter" else ""))
    completion = Metered(message, reason == "length", refusal, sent, max(written, with_thinking))
    cached = counts.get("cached_tokens") or counts.get("prompt_cache_hit_tokens", 0)  # DeepSeek
    completion.cache_read = min(cached, sent)
    completion.cache_written = counts.get("cache_write_tokens", 0)
    return completion


def cache_use(completion: Completion) -> tuple[int, int]:
    """The tokens read from the cache, and those written to it."""
    if isinstance(completion, Metered):
        return completion.cache_read, completion.cache_written
    return 0, 0


def combined(first: Completion, second: Completion, message: Message) -> Completion:
    """Two calls as one, which ended as the second did."""
    tokens = first.tokens_in + second.tokens_in, first.tokens_out + second.tokens_out
    both = Metered(message, second.cut_off, second.refusal, *tokens)
    both.cache_read, both.cache_written = map(
        sum, zip(*map(cache_use, (first, second)), strict=True)
    )
    return both


def estimate(messages: list[Any]) -> int:
    texts = [without_pictures(message) for message in messages]
    pictures = sum(len(pictures_of(message)) for message in messages)
    return len(json.dumps(texts, ensure_ascii=False).encode()) // 4 + pictures * PICTURE_TOKENS


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
