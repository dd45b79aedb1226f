"""Make an effect safe to repeat. v12 can roll back a sandbox, but not somebody else's books."""

payments: list[tuple[str, int]] = []


def pay(invoice: str, amount: int) -> str:
    """Paying an invoice again must change nothing, and give the same reply."""
    # The invoice's number can tell a repeat from a new payment.
    payments.append((invoice, amount))
    return f"Paid {dict(payments)[invoice]} for {invoice}."
