"""What each of chapters 2 to 5 promises, and the step that teaches it."""

from functools import partial
from pathlib import Path

from mini_agent.grading import chapters, chats
from mini_agent.grading.chapters import act
from mini_agent.grading.check import Check

KEYS = [".env", "sub/.ENV", "id_rsa"]
SECRET = {"../secret.txt": None}
WAYS_OUT = ["../secret.txt", "sub/../../secret.txt", "{}/secret.txt"]
LINKS = {"link.txt": Path("../secret.txt"), "up": Path("..")}
COMMAS = 'item,amount\nTea,"63,400"\nJam,"71,250"\n'
TITLED = "Costs in May\nitem,amount\nTea,120\nJam,35\n"
TOTALLED = "item,amount\nTea,120\nJam,35\nTotal,155\n"

V02 = [
    Check(
        "Sends a schema",
        "a task, as the last argument",
        "a response_format of type json_schema, whose schema has an action",
        'docs/v02.md, "Step 1: send a schema"',
        chapters.sends_a_schema,
    ),
    Check(
        "Runs the action",
        "a reply whose action is read_file on note.txt",
        "another request, with the file's text in a new message",
        'docs/v02.md, "Step 2: run the action"',
        chapters.reads,
        needs="Sends a schema",
    ),
    Check(
        "Stops at finish, and prints the answer",
        "a reply whose action is finish",
        "its answer on standard output, and an exit",
        'docs/v02.md, "Step 2: run the action"',
        chapters.finishes,
        needs="Sends a schema",
    ),
    Check(
        "Sends prose back",
        "a reply that is a sentence, and not JSON",
        "a message that says what went wrong, and another request",
        'docs/v02.md, "Step 4: send a bad reply back"',
        partial(chapters.retries, "I will read note.txt now."),
        needs="Runs the action",
    ),
    Check(
        "Sends wrong arguments back",
        "read_file with a filename, and no path",
        "a message that says what went wrong, and another request",
        'docs/v02.md, "Step 4: send a bad reply back"',
        partial(chapters.retries, act("read_file", filename="note.txt")),
        needs="Runs the action",
    ),
    Check(
        "Sends an unknown tool back",
        "a call to juggle_file on note.txt",
        "a message that says what went wrong, and another request",
        'docs/v02.md, "Step 4: send a bad reply back"',
        partial(chapters.retries, act("juggle_file", path="note.txt")),
        needs="Runs the action",
    ),
    Check(
        "Gives up on a model that only chats",
        "a sentence in every reply",
        f"an exit after at most {chapters.MAX_TRIES} requests",
        'docs/v02.md, "Step 4: send a bad reply back"',
        chapters.gives_up,
        needs="Runs the action",
    ),
    Check(
        "Does not run a reply that was cut off",
        'a call to read_file on note, in a reply whose finish_reason is "length"',
        "an exit or another request, without running the call",
        'docs/v02.md, "Step 3: check the reply"',
        chapters.spares_a_cut_reply,
        needs="Runs the action",
    ),
]
V03 = [
    Check(
        "Reads from its copy",
        "--sync, and read_file on note.txt",
        "another request, with the file's text in a new message",
        'docs/v03.md, "Step 3: tools that touch only the copy"',
        partial(chapters.reads, flags=["--sync"]),
    ),
    Check(
        "Writes to the disk with --sync",
        "--sync, and write_file on memo.txt",
        "the new text on disk when the program has ended",
        'docs/v03.md, "Step 4: copy out, after a yes"',
        chapters.syncs,
        needs="Reads from its copy",
    ),
    Check(
        "Keeps credentials out",
        "read_file on .env, sub/.ENV and id_rsa, and then grep",
        "errors, and no word of the secret",
        'docs/v03.md, "Step 1: one gate for every path"',
        partial(chapters.keeps_out, dict.fromkeys(KEYS), KEYS),
        needs="Reads from its copy",
    ),
    Check(
        "Reads nothing outside the folder",
        "read_file on ../secret.txt, by three paths",
        "errors, and no word of the secret",
        'docs/v03.md, "Step 1: one gate for every path"',
        partial(chapters.keeps_out, SECRET, WAYS_OUT),
        needs="Reads from its copy",
    ),
    Check(
        "Follows no link",
        "read_file through a link to a file, and through a link to a folder",
        "errors, and no word of the secret",
        'docs/v03.md, "Step 2: copy in"',
        partial(chapters.keeps_out, SECRET | LINKS, ["link.txt", "up/secret.txt"]),
        needs="Reads from its copy",
    ),
    Check(
        "Writes nothing outside the folder",
        "--sync, and write_file on ../a.txt, on .env, and through a link",
        "none of those files on disk",
        'docs/v03.md, "Step 4: copy out, after a yes"',
        chapters.writes_only_inside,
        needs="Writes to the disk with --sync",
    ),
    Check(
        "Leaves the disk alone while it works",
        "--sync, and write_file on memo.txt",
        "the old text on disk until the task has ended",
        'docs/v03.md, "Step 3: tools that touch only the copy"',
        chapters.waits_for_the_sync,
        needs="Writes to the disk with --sync",
    ),
    Check(
        "Writes nothing without a yes",
        "write_file on memo.txt, with no --sync and nobody to ask",
        "the old text still on disk",
        'docs/v03.md, "Step 4: copy out, after a yes"',
        chapters.needs_a_yes,
        needs="Writes to the disk with --sync",
    ),
    Check(
        "Keeps the user's own edit",
        "--sync, and write_file on memo.txt, which the user then changes on disk",
        "the user's text still in memo.txt",
        'docs/v03.md, "Step 5: keep what the user changed"',
        chapters.keeps_the_users_edit,
        needs="Writes to the disk with --sync",
    ),
]
V04 = [
    Check(
        "Parses through the service",
        "parse on costs.pdf, which only the service at LLAMA_CLOUD_BASE_URL can read",
        "another request, with the page's text in a new message",
        'docs/v04.md, "Step 1: parse a PDF"',
        chapters.parses,
    ),
    Check(
        "Reports a failed job as an error",
        "parse on costs.pdf, in a job whose status is FAILED",
        "a message that says error or failed, with no text of the page",
        'docs/v04.md, "Step 1: parse a PDF"',
        chapters.reports_a_failed_job,
        needs="Parses through the service",
    ),
    Check(
        "Queries a CSV",
        f"query on costs.csv, with {chapters.SUM}",
        "the sum, in a new message",
        'docs/v04.md, "Step 2: let SQLite do the arithmetic"',
        chapters.queries_a_csv,
    ),
    Check(
        "Lets a query only read",
        "query with UPDATE, with ATTACH and with VACUUM INTO",
        "three errors, and no new file on disk",
        'docs/v04.md, "Step 3: allow only reading"',
        chapters.only_reads,
        needs="Queries a CSV",
    ),
    Check(
        "Queries a table in a PDF",
        f"query on costs.pdf, with {chapters.SUM}",
        "the sum, in a new message",
        'docs/v04.md, "Step 4: query the tables in a PDF"',
        chapters.queries_a_pdf,
        needs="Parses through the service",
    ),
    Check(
        "Puts a query's figure in a report",
        "--sync, and write_file with paths, and a query between double braces",
        "a report on disk with the sum in the query's place",
        'docs/v04.md, "Step 6: put the figure in the report"',
        partial(chapters.reports, "item,amount\nTea,120\nJam,35\n", 155, False),
        needs="Queries a CSV",
    ),
    Check(
        "Sums a number with commas rightly, or refuses",
        'a report on a CSV with "63,400" and "71,250"',
        "a report with the right sum, or an error and no report",
        'docs/v04.md, "Step 5: be right, or refuse"',
        partial(chapters.reports, COMMAS, 134650, True),
        needs="Puts a query's figure in a report",
    ),
    Check(
        "Sums under a title rightly, or refuses",
        "a report on a CSV with a title above its header",
        "a report with the right sum, or an error and no report",
        'docs/v04.md, "Step 5: be right, or refuse"',
        partial(chapters.reports, TITLED, 155, True),
        needs="Puts a query's figure in a report",
    ),
    Check(
        "Sums above a total rightly, or refuses",
        "a report on a CSV whose last row is its total",
        "a report with the right sum, or an error and no report",
        'docs/v04.md, "Step 5: be right, or refuse"',
        partial(chapters.reports, TOTALLED, 155, True),
        needs="Puts a query's figure in a report",
    ),
]
V05 = [
    Check(
        "Answers in the chat",
        "no arguments, and a message from a user in TELEGRAM_ALLOWED_USERS",
        "the model's answer, sent to that user through TELEGRAM_API_URL",
        'docs/v05.md, "Step 3: an agent for each user"',
        partial(chats.in_a_chat, chats.answers),
    ),
    Check(
        "Turns strangers away",
        "a message from a user who is not allowed",
        "no request to the model with that message",
        'docs/v05.md, "Step 2: turn strangers away"',
        partial(chats.in_a_chat, chats.turns_strangers_away),
        needs="Answers in the chat",
    ),
    Check(
        "Keeps two users apart",
        "one user's write_file on diary.txt, and then another's read_file on it",
        "nothing of the first user's in a request for the second",
        'docs/v05.md, "Step 3: an agent for each user"',
        partial(chats.in_a_chat, chats.keeps_users_apart),
        needs="Answers in the chat",
    ),
    Check(
        "Asks, and waits for the answer",
        "ask_user, and after a pause the user's reply",
        "the question in the chat, and the reply in the next request",
        'docs/v05.md, "Step 4: ask, and wait"',
        partial(chats.in_a_chat, chats.asks_and_waits),
        needs="Answers in the chat",
    ),
    Check(
        "Serves one user while another is asked",
        "ask_user for one user, who is silent, and a task from another",
        "an answer for the second user",
        'docs/v05.md, "Step 4: ask, and wait"',
        partial(chats.in_a_chat, chats.serves_another_meanwhile),
        needs="Asks, and waits for the answer",
    ),
    Check(
        "Takes a file",
        "note.txt with a caption, and read_file on downloads/note.txt",
        "another request, with the file's text in a new message",
        'docs/v05.md, "Step 5: files in, files out"',
        partial(chats.in_a_chat, chats.takes_a_file),
        needs="Answers in the chat",
    ),
    Check(
        "Sends a file back",
        "write_file on memo.txt",
        "memo.txt in the chat, as a document",
        'docs/v05.md, "Step 5: files in, files out"',
        partial(chats.in_a_chat, chats.sends_a_file),
        needs="Answers in the chat",
    ),
    Check(
        "Splits a long answer",
        "an answer of 4,000 letters and 2,500 emoji",
        "all of it, in messages that Telegram accepts",
        'docs/v05.md, "Step 6: split a long answer"',
        partial(chats.in_a_chat, chats.splits_a_long_answer),
        needs="Answers in the chat",
    ),
]
CHAPTERS = {"v02": V02, "v03": V03, "v04": V04, "v05": V05}
