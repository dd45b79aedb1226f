"""Speaking to the person: their language, and their keyboard. Any folder may import this one."""
