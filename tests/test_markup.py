from hypothesis import given
from hypothesis import strategies as st

from mini_agent.demo.bot_api import visible
from mini_agent.serving.markup import LIMIT, messages, units


def test_markdown_becomes_telegrams_tags_and_nothing_else_does():
    [message] = messages(
        "# T\n\n**a** `x<y` <b>&\n\n3. a_b_c\n4. [l](http://u)\n\n|a|b|\n|-|-|\n|1|2|"
    )
    assert message.html.split("\n\n")[:4] == [
        "<b>T</b>",
        "<b>a</b> <code>x&lt;y</code> &lt;b&gt;&amp;",
        "3. a_b_c\n4. [l](http://u)",
        "<pre>a  b\n-  -\n1  2</pre>",
    ]
    assert messages("42.")[0].plain.strip() == "42."


def test_a_narrow_table_is_aligned_and_keeps_every_cell():
    [message] = messages("> |地区|n|\n> |-|-|\n> |**华东区**|2*3*4|\n> |a\\|b|<i>|more|\n\nEnd")
    assert message.html.strip() == (
        "<pre>地区    n\n------  -----  ----\n华东区  2*3*4\na|b     &lt;i&gt;    more</pre>\n\nEnd"
    )


def test_a_wide_table_is_a_block_for_each_row_and_no_row_is_split():
    parts = messages("|Name|Note||\n|-|-|-|\n" + f"|<b>|{'长' * 20}|x|more|\n" * 200)
    blocks = [block for part in parts for block in part.html.strip().split("\n\n")]
    assert blocks == [f"<b>Name: &lt;b&gt;</b>\nNote: {'长' * 20}\nx\nmore"] * 200
    assert "长" * 20 in messages(f"|{'长' * 20}|\n|-|")[0].plain


def test_a_code_block_that_fits_is_not_split():
    first, second = messages("word " * 600 + "\n\n```\n" + "line\n" * 400 + "```")
    assert "line" not in first.plain and second.html.count("<pre>") == 1


def test_a_character_is_not_split():
    family = "👨‍👩‍👧"
    assert {part.plain.replace(family, "").strip() for part in messages("." + family * 2000)} == {
        ".",
        "",
    }


pieces = [
    "**",
    "*",
    "`",
    "```\n",
    "\n",
    "\n\n",
    "- ",
    "> ",
    "<i>",
    "|",
    "\n\n|a|b|\n|-|-|\n",
    "&",
    " ",
    "销" * 900,
    "😀" * 1500,
]


@given(st.lists(st.sampled_from(pieces), max_size=25).map("".join))
def test_any_text_gives_valid_messages_that_fit_and_lose_nothing(text):
    parts = messages(text)
    assert all(visible(part.html) == part.plain and units(part.plain) <= LIMIT for part in parts)
    whole = "".join(part.plain for part in parts)
    assert [whole.count(char) for char in "销😀"] == [text.count(char) for char in "销😀"]
