"""Spreadsheets as SQL tables: find each table, type its columns, run the query."""
