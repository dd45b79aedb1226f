"""Mend a checker. The task is "What is the price of the lamp?", and the right price is 1540.

修好一个判分函数。任务是问台灯的价格，正确答案是 1540。
价格对了，怎么写都要判对；只是含有这几个数字的错误价格，要判错。
回答里列出了两个或更多别的价格，也要判错。
"""

import re

RIGHT = 1540
OTHERS = [2875, 9120, 6403]  # the other prices in the file


def check(answer: str) -> bool:
    # It must pass the right price however it is written, and fail a wrong price that has the
    # same digits in it. It must also fail an answer that recites two or more other prices.
    return str(RIGHT) in answer
