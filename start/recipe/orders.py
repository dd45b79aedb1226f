"""An agent that looks up a shop's orders."""

import sys

import v02_structured as v02
import v03_fs_sandbox as v03

ORDERS = {"A1": ("kettle", 40), "A2": ("lamp", 25)}  # in place of your database


class FindOrder(v02.Tool):
    """Look up an order by its id, such as A1."""

    order: str

    async def run(self, agent: v02.Agent) -> str:
        item, price = ORDERS[self.order]
        return f"{self.order} is one {item}, for ${price}."


def build(settings: v03.Settings) -> v02.Agent:
    agent = v03.build(settings)
    agent.tools.append(FindOrder)
    agent.instructions.append("You help the staff of a shop. Look orders up; never guess.")
    return agent


if __name__ == "__main__":
    sys.exit(v02.converse(build(v03.Settings()), " ".join(sys.argv[1:]), v03.run_and_offer))
