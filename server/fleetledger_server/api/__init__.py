"""The calls, on any transport: messages in, the ledger's operations, messages out."""
