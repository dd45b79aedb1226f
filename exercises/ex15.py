"""Make a saved job stop, where now it would print a wrong total.

让作业在输入不对时停下来，而不是算出一个错的合计。
三种情况都要停，并且说出单号：新的类型、重复的单号、别的月份的记录。
"""

# Stop, and name the receipt, at a kind that is neither "sale" nor "refund", at a receipt that
# comes twice, and at a date outside the month. A date is text, such as "2026-05-03".
JOB = '''"""Net sales. folder: where sales.csv is. month: such as 2026-05."""

net = 0
for row in query(paths=[args["folder"] + "/sales.csv"], sql="SELECT * FROM sales"):
    receipt, date, kind = row["receipt"], row["date"], row["kind"]
    net += -row["amount"] if kind == "refund" else row["amount"]
print(f"{net:,.2f}")
'''
