"""What is stored, and how: rows, the line codec, ids, hash chains and settings."""
