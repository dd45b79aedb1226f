"""Whoever plays the model, and what a task may spend on it."""
