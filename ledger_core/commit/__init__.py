"""The one write path: queue, lock, read, apply the rules, write and commit."""
