"""Undoes what one token or scope did in a period, a bounded part at a time.

It keeps no record of its own. Whether an order or a transfer is still to be undone is read from its
history under the commit's locks, so any part may be repeated, overlapped or raced.
"""
