"""Make a saved job stop, where now it would print a wrong total."""

JOB = '''"""Net sales. folder: where sales.csv is. month: such as 2026-05."""

net, seen = 0, set()
for row in query(paths=[args["folder"] + "/sales.csv"], sql="SELECT * FROM sales"):
    receipt, date, kind = row["receipt"], row["date"], row["kind"]
    assert kind in ("sale", "refund"), f"{receipt} is a new kind of row: {kind}."
    assert receipt not in seen, f"{receipt} comes twice."
    assert date.startswith(args["month"]), f"{receipt} is from another month: {date}."
    seen.add(receipt)
    net += -row["amount"] if kind == "refund" else row["amount"]
print(f"{net:,.2f}")
'''
