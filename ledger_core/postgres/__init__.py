"""Connections, transactions, named queries and the schema."""
