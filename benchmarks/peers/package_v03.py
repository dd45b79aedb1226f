"""v03 with the package's parts, as `mini-agent --stage v03` runs it."""

from mini_agent import terminal
from v03_fs_sandbox import build

terminal.main(build, __doc__)
