-- Tables that only triggers write, so that a commit or a read costs the same after any history.
-- They start empty, and whoever reads them adds what version 1 wrote.
--
-- While any session holds an old snapshot, as pg_dump does, PostgreSQL keeps every version of a row
-- that is written after it. So a row that most commits change ends its key with a column that goes
-- up each time. A backward scan then finds the newest version first, and stops there.

-- Each running total's latest minute moves to a table of its own. The view `totals` shows both.
alter table totals rename to past_totals;
alter table past_totals set (fillfactor = 100);
create table latest_totals (
    like past_totals,
    primary key (shard_id, currency, kind, last_id),
    foreign key (tenant_id, currency) references currencies
) with (vacuum_truncate = false);

-- A seller's rows add up to their parked shares. Each shard has one for all that it has parked,
-- under its own lock, so parking locks no seller. What drains and refunds have taken out is in the
-- row of shard -1, under the seller's lock.
create table parked_totals (
    seller_id text collate "C",
    currency text collate "C",
    tenant_id integer,
    shard_id bigint,
    revision bigint,
    amount_micros numeric not null,
    primary key (seller_id, currency, tenant_id, shard_id, revision)
) with (vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0.05);

-- A running total of a seller's credits, in the order in which they mature. What is waiting is the
-- difference of two rows. The first row has no amount: it says up to which maturity the seller has
-- entries from version 1, and anything that matures by then is summed from `entries`.
create table maturities (
    owner_id text collate "C",
    currency text collate "C",
    tenant_id integer,
    mature_time timestamptz,
    running_micros numeric not null,
    primary key (owner_id, currency, tenant_id, mature_time)
);

-- What cannot go at the end of that running total: a refund, which has its sale's maturity, or a
-- credit after the wait was shortened. Each is added to one time slot of each of four lengths, so
-- that a few hundred slots at most cover all of the future.
create table late_maturities (
    owner_id text collate "C",
    currency text collate "C",
    tenant_id integer,
    slot_bits integer,
    -- The maturity in microseconds, shifted right by that many bits.
    slot bigint,
    amount_micros numeric not null,
    primary key (owner_id, currency, tenant_id, slot_bits, slot)
);

-- Whoever can be paid out either has `balances.has_earned`, which a credit without a wait sets, or
-- is here with a time that has passed. A payout that leaves nothing to pay resets both.
create table waiting_sellers (
    currency text collate "C",
    tenant_id integer,
    owner_id text collate "C",
    mature_time timestamptz not null,
    primary key (currency, tenant_id, owner_id)
);
create index waiting_sellers_by_time on waiting_sellers (currency, tenant_id, mature_time);

-- Finds the segments of one token, and those of a scope that have orders. Indexes on `segments`
-- itself would have to be built over all of history.
create table scope_segments (
    token_id bigint,
    time timestamptz,
    first_line_id bigint,
    tenant_id integer not null,
    has_orders boolean not null,
    scope text collate "C" not null,
    primary key (token_id, time, first_line_id)
);
create index scope_segments_with_orders on scope_segments (scope, tenant_id, time, first_line_id)
    where has_orders;
