"""A replica's processes and threads, from start to stop."""
