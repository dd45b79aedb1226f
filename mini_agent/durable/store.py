"""What processes tell each other through the queue's tables."""

from typing import Any

from mini_agent.serving.store import Store, Task


class SharedStore(Store):
    def post(self, task_id: str, topic: str | None, message: str | None) -> None:
        """Leave DBOS an answer for a task, or with no topic, the task itself."""
        insert = "INSERT INTO outbox (task, topic, message) VALUES (?, ?, ?)"
        self.db.execute(insert, (task_id, topic, message))

    def outbox(self) -> list[tuple[int, Task, str | None, Any]]:
        rows = list(self.db.execute("SELECT * FROM outbox ORDER BY place LIMIT 100"))
        return [(place, self.get(task), topic, message) for place, task, topic, message in rows]

    def posted(self, place: int) -> None:
        self.db.execute("DELETE FROM outbox WHERE place = ?", (place,))

    def left_by_plain_queue(self) -> list[Task]:
        return self._select("state IN ('waiting', 'running') AND is_durable = 0 ORDER BY place")

    def cancelled(self) -> list[Task]:
        return self._select("state = 'running' AND is_cancelled = 1")

    def count_asking(self) -> int:
        return int(self._value("SELECT count(question) FROM tasks WHERE state = 'running'"))

    def close_question(self, task_id: str, number: int) -> bool:
        """False if it has just been answered."""
        update = "UPDATE tasks SET question = NULL WHERE id = ? AND question = ? RETURNING 1"
        with self.promise():
            return bool(self._value(update, task_id, number))

    def next_turn(self, task_id: str) -> int:
        update = "UPDATE tasks SET turns = turns + 1 WHERE id = ? RETURNING turns"
        return int(self._value(update, task_id))
