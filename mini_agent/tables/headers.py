"""What a column's name says of its numbers. Nothing else tells ids or rates from amounts."""

import re

YEAR = re.compile(r"(?i)^((fiscal|birth|start|end)[ _])?(year|fy)$|年份$|^(年|年度|财年)$")
SURE_ID = re.compile(
    r"(?i)(?<![a-z])(id|no|code|zip|phone|sku)\.?$|^#$|(号|编码|代码|号码|邮编|电话)$"
    r"|^(order|invoice|account|phone|serial)[ _]number$"
)
ID = re.compile(  # or likely enough that it should not be added up unasked
    SURE_ID.pattern
    + r"|(?<![a-z])(nr|num|postcode|ref|reference|mobile|tel|fax)\.?$|#$|(?-i:[a-z](Id|ID|No))$"
    r"|[a-z][ _]?number$|^(invoice|order|account|po|ticket|手机|账户)$"
)
ORDINAL = re.compile(r"(?i)(?<![a-z])rank$|^(month|quarter|week|_?page|月份?|季度)$|(排名|名次)$")
RATE = re.compile(
    r"(?i)(?<![a-z])(unit[ _]price|average|avg|mean|median|rate|ratio|percent|percentage|pct"
    r"|growth|margin|share|yoy|mom|qoq|per)(?![a-z])"
    r"|%|单价|均价|平均|人均|占比|比例|增长|增速|增幅|(率|同比|环比)$"
)
COUNT = re.compile(
    r"(?i)(?<![a-z])(qty|quantity|units|count|pcs|hours|days|headcount|staff|menge|anzahl)(?![a-z])"
    r"|number of|[数销]量|[件人天次笔台]数"
)
# A level at one moment, which already includes the rows above it.
LEVEL = re.compile(
    r"(?i)(?<![a-z])(balance|cumulative|running|ytd|to[ _]date|opening|closing)(?![a-z])"
    r"|余额|结余|结存|累计|期初|期末"
)


def is_id(name: str) -> bool:
    return bool(ID.search(name) or YEAR.search(name))


def is_amount(name: str) -> bool:
    """Whether a currency or a scale that is given for the whole table is about this column."""
    return not (is_id(name) or ORDINAL.search(name) or COUNT.search(name) or "%" in name)
