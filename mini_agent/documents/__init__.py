"""Any file as a document: its format, its text, its tables and its evidence."""
