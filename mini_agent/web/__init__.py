"""The page for people who use no terminal: one more shell around the queue."""
