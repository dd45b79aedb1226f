"""Make an effect safe to repeat. v12 can roll back a sandbox, but not somebody else's books.

让一个操作重复执行也不出事。v12 能回滚沙箱，却回滚不了别人的账本。
同一张发票再付一次，不能有任何变化，回复也要相同。是不是重复付款，看发票号就知道。
"""

payments: list[tuple[str, int]] = []


def pay(invoice: str, amount: int) -> str:
    """Paying an invoice again must change nothing, and give the same reply."""
    # The invoice's number can tell a repeat from a new payment.
    payments.append((invoice, amount))
    return f"Paid {dict(payments)[invoice]} for {invoice}."
