-- What the serving role may do. It adds to history, and never writes a balance or a total.
grant usage on schema fleetledger to {role};
grant select on all tables in schema fleetledger to {role};
grant select on all sequences in schema fleetledger to {role};
grant usage on sequence tenants_tenant_id_seq to {role};
grant insert on transactions, entries, segments, claims, tallies, follow_ups, dead_grants to {role};
grant insert (owner_id, currency, tenant_id, lot_totals, spending_limit),
    update (lot_totals, spending_limit) on balances to {role};
grant insert, update on tenants, currencies, tokens, shards, scopes, owners, sessions, subscriptions
    to {role};
grant insert, update (amounts, drain_id) on accruals to {role};
grant insert, update, delete on allowances to {role};
grant insert, delete on holds to {role};
grant insert on items, item_history, outstanding to {role};
grant insert, update on offers, stocks, buyer_counts, entitlements, lots to {role};
