"""Durable execution in small. An exception plays the crash, and a dict plays the database."""

saved: dict[int, str] = {}  # the checkpoints: these outlive a crash
workbook: list[str] = []  # and so do the files


def run(crash_in: str = "") -> None:
    for number, step in enumerate(["read", "add a row", "finish"]):
        if number in saved:
            print("loaded:", saved[number])
            continue
        print("ran:", step)
        if step == "add a row":
            workbook.append("July")
        if step == crash_in:
            raise RuntimeError("crash!")
        saved[number] = step


if __name__ == "__main__":
    try:
        run(crash_in="add a row")
    except RuntimeError as crash:
        print(crash)
    run()
    print("The workbook has", workbook)
