-- The catalogue, what owners have of it, spending limits, and subscriptions with a grace period.

alter type posting_kind add value 'lapse';
alter type posting_kind add value 'consume';
alter type posting_kind add value 'grant_items';
alter type posting_kind add value 'take_items';
-- What moves no money has its place in a shard's hash chain too, as a transaction with no entries.
alter table transactions drop constraint transactions_leg_count_check,
    add constraint transactions_leg_count_check check (leg_count >= 2 or (leg_count = 0
        and kind::text in ('action', 'lapse', 'consume', 'grant_items', 'take_items'))) not valid;

-- The kind is 1 for durable, 2 for consumable and 3 for timed.
create table items (
    item_id text collate "C",
    tenant_id integer,
    kind smallint not null check (kind between 1 and 3),
    primary key (item_id, tenant_id)
);

-- The tenant comes first, since a page of offers is a walk along one tenant's skus.
create table offers (
    sku text collate "C",
    tenant_id integer,
    counts_stock boolean not null,
    counts_buyers boolean not null,
    item_ids text[] not null,
    terms jsonb not null,
    -- Null once it is withdrawn. Under row-level security no index can serve a condition on jsonb.
    listed_prefix text collate "C" generated always as (
        case when terms -> 'withdrawn' is distinct from 'true'
            then coalesce(terms ->> 'scope_prefix', '') end) stored,
    primary key (tenant_id, sku)
);
create index offers_by_scope on offers (tenant_id, listed_prefix, sku) where listed_prefix is not null;

-- One for each offer that has ever had a stock. A commit locks these last, after the owners.
create table stocks (
    sku text collate "C",
    tenant_id integer,
    sold bigint not null check (sold >= 0),
    primary key (sku, tenant_id)
) with (fillfactor = 50);

create table buyer_counts (
    owner_id text collate "C",
    sku text collate "C",
    tenant_id integer,
    bought bigint not null check (bought >= 0),
    primary key (owner_id, sku, tenant_id)
) with (fillfactor = 90);

create table entitlements (
    tenant_id integer,
    kind smallint not null,
    owner_id text collate "C",
    item_id text collate "C",
    -- 0 or 1 for a durable item, a consumable's count, or a timed item's end in microseconds.
    figure numeric not null check (figure >= 0),
    primary key (owner_id, tenant_id, item_id)
) with (fillfactor = 85);

-- Finds the lines and transactions that changed an owner's items: one row for each commit.
create table item_history (
    time timestamptz,
    tenant_id integer,
    owner_id text collate "C",
    line_ids bigint[] not null,
    transaction_ids bigint[] not null,
    primary key (owner_id, tenant_id, time)
);

alter table allowances
    add column offers_only boolean not null default false,
    add column allow_consume boolean not null default false,
    add column platform text not null default '';

alter table balances add column spending_limit jsonb;

-- While a renewal is being tried again, `unpaid_since` is the end of the time that was paid for.
alter table subscriptions rename paid_until_time to due_time;
alter table subscriptions add column unpaid_since timestamptz;
