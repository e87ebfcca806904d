-- What the serving role may do. It adds to history, and never writes a balance or a total.
grant usage on schema fleetledger to {role};
grant select on all tables in schema fleetledger to {role};
grant select on all sequences in schema fleetledger to {role};
grant usage on sequence tenants_tenant_id_seq to {role};

-- History, and the rows that find it.
grant insert on transactions, entries, segments, claims, tallies, follow_ups, item_history,
    outstanding, action_index to {role};
grant insert, update on shards, sessions to {role};

-- Money and items.
grant insert (owner_id, currency, tenant_id, lot_totals, spending_limit),
    update (lot_totals, spending_limit) on balances to {role};
grant insert, update (amounts, drain_id) on accruals to {role};
grant insert, delete on holds to {role};
grant insert on items to {role};
grant insert, update on owners, subscriptions, lots, offers, stocks, buyer_counts, entitlements
    to {role};

-- Tenants and access. The worker deletes rows that have outlived their use.
grant insert, update on tenants, currencies, daily_credits to {role};
grant insert, update, delete on tokens, token_uses, scopes, allowances to {role};
grant insert, delete on dead_grants, owner_allowances to {role};
grant insert on token_requests, token_codes to {role};

-- It cannot change free text. It can only have `erase_texts` remove what an erasure covers.
grant insert, update on erasures to {role};
grant execute on function erase_texts to {role};

-- Upkeep.
grant update, delete on upgrade_walks to {role};
grant insert, delete on standby_marks to {role};
