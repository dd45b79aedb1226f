"""The same agent, which can also refund an order if a person agrees."""

import sys

import orders

import v02_structured as v02
import v03_fs_sandbox as v03


class Refund(v02.Tool):
    """Pay an order's whole price back. The user is asked first."""

    order: str

    async def run(self, agent: v02.Agent) -> str:
        item, price = orders.ORDERS[self.order]
        question = f"Refund ${price} for {self.order} ({item})?"
        if not v02.is_yes(await agent.question(question, ["yes", "no"])):
            raise v02.Refusal("The user did not agree, so nothing was paid.")
        with open("refunds.log", "a") as log:  # in place of your payment service
            log.write(f"{self.order} {price}\n")
        return f"Refunded ${price}."


def build(settings: v03.Settings) -> v02.Agent:
    agent = orders.build(settings)
    agent.tools.append(Refund)
    return agent


if __name__ == "__main__":
    sys.exit(v02.converse(build(v03.Settings()), " ".join(sys.argv[1:]), v03.run_and_offer))
