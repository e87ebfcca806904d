-- The posting that mirrors a transfer.
alter type posting_kind add value 'transfer_reversal';
