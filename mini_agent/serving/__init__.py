"""What the Telegram and HTTP shells stand on: a stored queue of tasks, uploads and logs."""
