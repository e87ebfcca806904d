"""Work that reads and verifies before it commits, whether a caller asks for it or the worker does.

Nothing here costs a round trip for each session, order or tenant. The worker's jobs are listed in
sweeps.py.
"""
