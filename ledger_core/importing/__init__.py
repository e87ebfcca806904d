"""Moving over from another ledger: opening balances and reconciliation."""
