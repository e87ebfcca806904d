"""Posting to the ledger inside a transaction that belongs to the caller."""
