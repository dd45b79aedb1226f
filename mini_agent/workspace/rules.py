"""Which names and sizes a sandbox takes, whatever disk its files came from or go to."""

import fnmatch
import re
import unicodedata

from mini_agent.errors import UserError
from mini_agent.workspace.agentfs import AgentFS
from mini_agent.workspace.disk import MAX_FILE

MAX_TOTAL = 2 * 1024**3
MAX_FILES = 20_000
CREDENTIALS = """
    .env* *.env .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials .*_history
    .ssh .aws .azure .config .docker .gnupg .kube id_rsa* id_dsa* id_ecdsa* id_ed25519*
    *.pem *.key *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.tfstate
    credentials credentials.* secrets secrets.* token.json client_secret* service?account*.json
"""
CLUTTER = ".git .venv venv node_modules __pycache__ .mini-agent .ds_store ~$* .~lock.*"
HIDDEN = re.compile("|".join(map(fnmatch.translate, (CREDENTIALS + CLUTTER).split())))
SCRATCH = ".scratch"
OWNERS_ONLY = ("agents.md", ".gitignore")  # they steer the agent, so it may not write them
# Characters and names that Windows refuses, or quietly turns into another file's name.
UNPORTABLE = re.compile(
    r'[<>:"|?*\x00-\x1f\x7f-\x9f]|[. ]$|~\d|^(con|prn|aux|nul|(com|lpt)\d)(\.|$)'
)


def folded(path: str) -> list[str]:
    """The names in a path as the most forgiving disk sees them: `.ENV` and `.env.` are `.env`."""
    names = unicodedata.normalize("NFKC", path).casefold().split("/")
    return ["".join(filter(str.isprintable, name)).rstrip(". ") for name in names]


def is_hidden(path: str) -> bool:
    return any(map(HIDDEN.match, folded(path)))


def visible(files: dict[str, int]) -> dict[str, int]:
    return {path: value for path, value in files.items() if not is_hidden(path)}


def offered(files: dict[str, int]) -> dict[str, int]:
    """Without the agent's own working files."""
    return {path: n for path, n in visible(files).items() if folded(path)[0] != SCRATCH}


def secret_in(data: bytes) -> str:
    """What makes these bytes a credential, whatever their name."""
    if re.search(rb"-----BEGIN [A-Z ]*PRIVATE KEY", data[:8192]):
        return "a private key"
    is_json = data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    return "the settings of MCP servers" if is_json and b'"mcpServers"' in data else ""


def is_owners_only(path: str) -> bool:
    return any(name in OWNERS_ONLY for name in folded(path))


def check_portable(path: str) -> None:
    if any(map(UNPORTABLE.search, path.lower().split("/"))) or len(path.encode()) > 240:
        raise UserError(f"{path!r} would not be safe on every disk. Use a plainer name.")


def check_room(store: AgentFS, path: str, size: int) -> None:
    """Whether the workspace can take a file of this name and size."""
    sizes = {name: file.size for name, file in store.files().items()}
    if size > MAX_FILE:
        raise UserError(f"{path} is over the limit of 100 MB a file. Split it.")
    if path not in sizes:
        check_portable(path)
    sizes[path] = size
    check_limits(len(sizes), sum(sizes.values()))


def check_limits(count: int, size: int) -> None:
    if count > MAX_FILES or size > MAX_TOTAL:
        raise UserError("A workspace holds at most 20,000 files and 2 GB. Use a smaller --workdir.")
