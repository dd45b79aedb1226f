"""Add a tool to v01: count_lines(path), which returns how many lines a text file has.

给 v01 加一个工具 count_lines(path)，返回一个文本文件有多少行。
在下面写出这个函数，配上给模型看的 docstring，再放进 v01.TOOLS。
和别的工具一样，它返回的是字符串。
"""

import sys
from pathlib import Path

import v01_agent as v01

# Write the function here, with a docstring for the model, and put it in v01.TOOLS.
# Like every tool, it returns a string.

if __name__ == "__main__":
    sys.exit(v01.main())
