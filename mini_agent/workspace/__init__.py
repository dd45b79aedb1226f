"""What is stored: the sandbox's files, their history, the notes, and the real folder."""
