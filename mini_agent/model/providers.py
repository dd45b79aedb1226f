"""Where each model lives, and what its errors mean."""

import re
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from mini_agent import proxies
from mini_agent.errors import UserError
from mini_agent.protocols import Endpoint
from mini_agent.settings import Settings

# The ladder: ways to ask for JSON, strongest first. Each provider starts where it works.
LADDER = ("json_schema", "choose_then_fill", "json_object", "prompt")
UNENFORCED = LADDER[2:]


class Provider(NamedTuple):
    url: str
    key_variable: str
    ladder: tuple[str, ...] = LADDER
    extras: dict[str, Any] = {}  # for the body of each request
    seconds: float = 300  # for one reply, unless --model-timeout says
    output_limit: str = "max_tokens"  # what it calls the most that a reply may take
    may_omit: bool = False  # whether its schemas can have optional fields


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1", "OPENAI_API_KEY", output_limit="max_completion_tokens"
    ),
    # Its cache holds only while the schema stays the same, so it never chooses and then fills.
    "anthropic": Provider(
        "https://api.anthropic.com/v1/", "ANTHROPIC_API_KEY", ("json_schema", "prompt")
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai/", "GEMINI_API_KEY"
    ),
    "deepseek": Provider("https://api.deepseek.com", "DEEPSEEK_API_KEY", UNENFORCED),
    "qwen": Provider(
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY",
        UNENFORCED,
        extras={"enable_thinking": False},  # thinking in JSON mode is reported to alter figures
    ),
    "kimi": Provider("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"),
    "glm": Provider("https://api.z.ai/api/paas/v4", "ZAI_API_KEY", UNENFORCED),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        extras={"provider": {"require_parameters": True}},
    ),
    "ollama": Provider("http://localhost:11434/v1", "OLLAMA_API_KEY", seconds=1800),
    "local": Provider(
        "",
        "",
        extras={"chat_template_kwargs": {"enable_thinking": False}},
        seconds=1800,
        may_omit=True,
    ),
}
TOO_LONG = re.compile(
    r"context_length_exceeded|maximum context length|input tokens exceed|prompt is too long"
    r"|exceeds the maximum number of tokens|exceeds the available context size"
    r"|Range of input length should be|exceeded model token limit|Prompt (exceeds max length|超长)"
    r"|exceeds the context length|longer than the context length"
)
TOO_LARGE = re.compile(r"request.too.large", re.I)  # for the tokens of a minute, or in bytes
QUOTA = re.compile(r"per.?(day|month)|daily|monthly", re.I)
EFFORT = re.compile(r"effort|think|reasoning", re.I)
NO_CREDIT = re.compile(
    r"insufficient.?(quota|balance)|credit balance|arrearage|余额不足|欠费", re.I
)
BAD_KEY = re.compile(r"api.?key", re.I)
NO_ACCESS = re.compile(r"region|country|location|model|not allowed|permission to", re.I)
NO_SCHEMAS = re.compile(r"(response_format|json_schema)\W*(type )?is (unavailable|not supported)")
BAD_MODEL = re.compile(r"model.{0,60}(not.?found|not exist)|(unknown|invalid) model", re.I)


class ProviderError(UserError):
    """The model's server failed. `kind` is "format" when a lower rung of the ladder may work."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.wait: float | None = None  # the seconds that a rate limit asks for, if it says


def locate(settings: Settings) -> Endpoint:
    """Turn `--model` into a name, a URL and a key."""
    prefix, _, model = settings.model.partition(":")
    url = settings.base_url
    if prefix not in PROVIDERS or ":" not in settings.model:  # "qwen3:8b" is only a name
        prefix, model = "openai", settings.model
    if not model:
        raise UserError(f"Name the model too: --model {prefix}:NAME.")
    if prefix == "openai":
        url = url or settings.env.get("OPENAI_BASE_URL", "")
    if prefix == "anthropic" and (root := settings.env.get("ANTHROPIC_BASE_URL")):
        url = url or f"{root.rstrip('/')}/v1/"
    provider = PROVIDERS[prefix]
    url = url or provider.url
    key = settings.env.get(provider.key_variable, "").strip()
    if not (_is_loopback(url) or key or prefix == "ollama"):
        raise UserError(
            f"Set {provider.key_variable} in the environment or in .env. "
            "With no key, try `mini-agent demo`, `--model local`, or be the model: `--model you`."
        )
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"{provider.key_variable} holds characters that no key has. Copy it again.")
    if prefix == "openai" and urlsplit(url).port == urlsplit(PROVIDERS["ollama"].url).port:
        prefix = "ollama"  # or it would drop messages
    return Endpoint(model, url, key or "none", prefix)


def extras_for(provider: str, effort: str) -> dict[str, Any]:
    """What goes in the body of each request, with `--effort` as this provider takes it."""
    asked: dict[str, Any]
    match provider, effort:
        case _, "":
            asked = {}
        case "openrouter", _:
            asked = {"reasoning": {"effort": effort}}
        case "qwen", _:
            asked = {"enable_thinking": effort != "none"}
        case "local", _:
            asked = {"chat_template_kwargs": {"enable_thinking": effort != "none"}}
        case "anthropic" | "deepseek" | "glm" | "kimi", "none":
            asked = {"thinking": {"type": "disabled"}}
        case _:
            asked = {"reasoning_effort": effort}
    return PROVIDERS[provider].extras | asked


def explain(endpoint: Endpoint, status: int, detail: str, effort: str = "") -> ProviderError:
    """One line that says what to change. `status` is 0 when the server never answered."""
    variable = PROVIDERS[endpoint.provider].key_variable
    if not status:
        kind, fix = "network", "Cannot reach the model. Check --base-url (OPENAI_BASE_URL)."
    elif TOO_LONG.search(detail):
        kind, fix = "context", "The conversation is too long for this model. Start a new one."
    elif TOO_LARGE.search(detail):
        kind, fix = (
            "context",
            "This account may not send so much at once. Start a new conversation.",
        )
    elif status == 402 or NO_CREDIT.search(detail):
        kind, fix = "credit", "The account has no credit left. Add some, or change --model."
    elif status == 403 and NO_ACCESS.search(detail):
        kind, fix = "access", "This account may not use this model, or not from this region."
    elif status in (401, 403) or status != 429 and BAD_KEY.search(detail):
        kind, fix = "key", f"The key was refused. Check {variable}."
    elif status == 429 and QUOTA.search(detail):
        kind, fix = (
            "quota",
            "The quota for the day or month is used up. Raise it, or change --model.",
        )
    elif status == 429:
        kind, fix = "rate", "The server is busy or failing (HTTP 429). Try again later."
    elif "requested parameters" in detail:  # OpenRouter's 404 when no host takes the schema
        kind, fix = "format", "No host of this model takes the request. Try another --model."
    elif status == 404 or BAD_MODEL.search(detail):
        kind, fix = "model", f"No model {endpoint.model} there. Check --model (AGENT_MODEL)."
    elif status in (400, 422) and effort and EFFORT.search(detail):
        kind, fix = "effort", f"This model does not take --effort {effort} (AGENT_EFFORT)."
    elif status in (400, 422):
        kind, fix = "format", "The server rejected the request. Try another --model."
    elif status == 410:
        kind, fix = "model", "This model has stopped answering."
    elif status == 200:
        kind, fix = "network", "That is no model's reply. Check --base-url (OPENAI_BASE_URL)."
    else:
        kind, fix = "busy", f"The server is busy or failing (HTTP {status}). Try again later."
    return ProviderError(kind, f"{fix} ({' '.join(detail.split())[:200]})")


def _is_loopback(url: str) -> bool:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise UserError(f"The base URL {url!r} must look like https://host/v1.")
    return proxies.is_loopback(parts.hostname or "")
