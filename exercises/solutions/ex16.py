"""Mend a checker. The task is "What is the price of the lamp?", and the right price is 1540."""

import re

RIGHT = 1540
OTHERS = [2875, 9120, 6403]  # the other prices in the file


def check(answer: str) -> bool:
    numbers = set(map(float, re.findall(r"\d+(?:\.\d+)?", answer.replace(",", ""))))
    return RIGHT in numbers and len(numbers.intersection(OTHERS)) < 2
