-- Version 2, part 1 of 3: changes to what version 1 created. None reads or rewrites history.

-- ==== History ====

alter type account_kind add value 'expired';
alter type posting_kind add value 'expiry';
alter type posting_kind add value 'lapse';
alter type posting_kind add value 'consume';
alter type posting_kind add value 'grant_items';
alter type posting_kind add value 'take_items';
alter type posting_kind add value 'action';
alter type posting_kind add value 'transfer_reversal';

-- What moves no money has its place in a shard's hash chain too, as a transaction with no entries.
alter table transactions drop constraint transactions_leg_count_check,
    add constraint transactions_leg_count_check check (leg_count >= 2 or (leg_count = 0
        and kind::text in ('action', 'lapse', 'consume', 'grant_items', 'take_items'))) not valid;

-- A top-up can be charged back in parts.
drop index one_chargeback_per_top_up;

-- Free text stands beside the hashed history, so that it can be erased.
-- A line of JSON for each body, or an empty one. It may have fewer lines than `bodies`.
alter table segments add column texts text not null default '';
alter table segments alter texts set storage main;
do $$ begin
    alter table segments alter texts set compression lz4;
exception when feature_not_supported then
    -- A server that was built without lz4 keeps its own, slower method.
end $$;

-- The memo's note, in the same form.
alter table transactions add column note text;

-- ==== Rows that most commits change ====

-- Every commit updates its shard's row, and while a snapshot is held elsewhere, as by pg_dump, the
-- old versions cannot be removed. With the time in the keys, the newest version is found first and
-- the others are never read. Whoever adds shards holds the tenant's row, which keeps ids unique.
alter table shards drop constraint shards_pkey, add primary key (id, last_time);
alter table shards reset (fillfactor);
create index shards_by_time on shards (tenant_id, last_time);

-- Each running total's latest minute moves to `latest_totals`. The view `totals` shows both.
alter table totals rename to past_totals;
alter table past_totals set (fillfactor = 100);

-- ==== Money ====

alter table currencies add column paid_first boolean not null default false;

alter table balances
    -- How much of `available` is in lots, by their queue. The rest is plain money.
    add column lot_totals jsonb not null default '{}',
    add column spending_limit jsonb;
-- A trigger takes this check over. A foreign key is checked again whenever a row changes twice in
-- one transaction, as that of a wallet with lots does.
alter table balances drop constraint balances_tenant_id_currency_fkey;

-- Finds an owner's open holds. The table has only those that are open, so it does not grow with
-- history. The rows that exist keep the empty owner.
alter table holds add column owner_id text collate "C" not null default '';
create index holds_by_owner on holds (owner_id, tenant_id, expire_time, line_id);

-- While a renewal is being tried again, `unpaid_since` is the end of the time that was paid for.
alter table subscriptions rename paid_until_time to due_time;
alter table subscriptions add column unpaid_since timestamptz;

-- ==== Access ====

alter table tokens
    -- For support: micros by currency.
    add column daily_limits jsonb,
    -- The token that made it, if one did, and that token's label or the command line's user.
    add column creator_id bigint,
    add column creator text not null default '',
    -- For a game server. Null means the default.
    add column stored_bytes_per_hour numeric(20);

alter table allowances
    add column offers_only boolean not null default false,
    add column allow_consume boolean not null default false,
    add column platform text not null default '';

-- So that the worker can tell when no retry needs a dead grant any more. The default is worked out
-- once for the rows that exist, which are not rewritten: their time starts with this migration.
alter table dead_grants add column death_time timestamptz not null default now();
