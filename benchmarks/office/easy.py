"""Ten tasks of one or two steps, for small models."""

from random import Random

from office.case import Case, amounts, as_csv, as_pdf, as_xlsx, do, holds, says

GOODS = ["pencil", "stapler", "folder", "lamp", "chair"]


def lookup(prompt: str, files: dict[str, bytes], value: int, rivals: list[int]) -> Case:
    return Case(prompt, files, [says(value, rivals)], [do("finish", answer=str(value))])


def note_lookup_en(rng: Random) -> Case:
    door, locker, phone = values = amounts(rng, 3)
    note = f"Locker code: {locker}\nDoor code: {door}\nReception's extension: {phone}\n"
    return lookup(
        "What is the door code? See office.txt.", {"office.txt": note.encode()}, door, values
    )


def price_lookup_en(rng: Random) -> Case:
    prices = amounts(rng, 5)
    files = {"prices.csv": as_csv([["item", "price"], *zip(GOODS, prices, strict=True)])}
    return lookup("What is the price of the lamp in prices.csv?", files, prices[3], prices)


def sales_total_en(rng: Random) -> Case:
    sales = amounts(rng, 12)
    files = {"sales.csv": as_csv([["order", "amount"], *enumerate(sales, 1)])}
    return lookup("What is the total of the amount column in sales.csv?", files, sum(sales), [])


def letter_edit_en(rng: Random) -> Case:
    letter = f"Dear customer,\nOrder {amounts(rng, 1)[0]} will arrive on Monday.\nThank you.\n"
    return Case(
        "In letter.txt, change Monday to Friday.",
        {"letter.txt": letter.encode()},
        [
            lambda out: (
                out.files["letter.txt"].decode().split() == letter.replace("Mon", "Fri").split()
            )
        ],
        [do("edit_file", path="letter.txt", old="Monday", new="Friday")],
    )


def notice_lookup_zh(rng: Random) -> Case:
    budget, room, phone = values = amounts(rng, 3)
    notice = f"年会通知\n会议室：{room}\n预算：{budget} 元\n分机：{phone}\n"
    return lookup("通知.txt 里的预算是多少？", {"通知.txt": notice.encode()}, budget, values)


def invoice_lookup_en(rng: Random) -> Case:
    number, goods, freight = values = amounts(rng, 3)
    page = f"Invoice {number}\nGoods: {goods}\nFreight: {freight}\nAmount due: {goods + freight}"
    files = {"invoice.pdf": as_pdf(page)}
    return lookup("What is the amount due on invoice.pdf?", files, goods + freight, values[:1])


def stock_lookup_en(rng: Random) -> Case:
    counts = amounts(rng, 5)
    files = {"stock.xlsx": as_xlsx(Stock=[["item", "quantity"], *zip(GOODS, counts, strict=True)])}
    return lookup("How many of the item folder are in stock.xlsx?", files, counts[2], counts)


def hours_total_en(rng: Random) -> Case:
    hours = amounts(rng, 9)
    files = {
        "projects.xlsx": as_xlsx(Log=[["project", "hours"], *zip("ABCDEFGHI", hours, strict=True)])
    }
    return lookup("Add up the hours column of projects.xlsx.", files, sum(hours), [])


def copy_number_en(rng: Random) -> Case:
    [number] = amounts(rng, 1)
    return Case(
        "Read order.txt, then write the tracking number to a new file, tracking.txt.",
        {"order.txt": f"Your order has left our store.\nTracking number: {number}\n".encode()},
        [holds("tracking.txt", number)],
        [do("write_file", path="tracking.txt", content=str(number))],
    )


def fare_lookup_zh(rng: Random) -> Case:
    fares = amounts(rng, 4)
    rows = [["城市", "票价"], *zip(["北京", "上海", "广州", "成都"], fares, strict=True)]
    return lookup("票价.csv 里，上海的票价是多少？", {"票价.csv": as_csv(rows)}, fares[1], fares)


TUNING = [note_lookup_en, price_lookup_en, sales_total_en, letter_edit_en, notice_lookup_zh]
HELD_OUT = [invoice_lookup_en, stock_lookup_en, hours_total_en, copy_number_en, fare_lookup_zh]
