"""Work that takes several steps: settlement, the drain, expiry and renewals."""
