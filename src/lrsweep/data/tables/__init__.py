"""The reader of tables, from the bytes of a file to columns that are understood."""
