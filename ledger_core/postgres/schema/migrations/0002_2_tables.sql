-- Version 2, part 2 of 3: new tables.

-- ==== Lots of paid, free, expiring and platform-bound money ====

-- The paid or the free money of one top-up.
create table lots (
    -- The top-up's line, and its time.
    line_id bigint,
    time timestamptz not null,
    -- The epoch if it never expires.
    expire_time timestamptz not null,
    size_micros bigint not null,
    price_micros bigint not null,
    amount_micros bigint not null,
    held_micros bigint not null,
    expired_micros bigint not null,
    tenant_id integer not null,
    is_paid boolean,
    is_live boolean not null check (is_live = (amount_micros > 0)),
    owner_id text collate "C" not null,
    currency text collate "C" not null,
    -- The tier and the platform, such as 'paid:psn' or 'expiring:'.
    queue text collate "C" not null,
    top_up_id text not null,
    source text collate "C" not null,
    price_currency text collate "C" not null,
    primary key (line_id, is_paid),
    constraint lot_holds_its_size check (
        least(amount_micros, held_micros, expired_micros) >= 0
        and amount_micros + held_micros + expired_micros <= size_micros)
) with (fillfactor = 70);
create index lots_in_queue on lots (owner_id, currency, tenant_id, queue, expire_time, time, line_id)
    where is_live;
create index lots_by_expiry on lots (tenant_id, expire_time, line_id)
    where is_live and expire_time > 'epoch';

-- The paid money that owners have or hold, and its value in the real currency: what each commit
-- changed, and its shard's running totals, which a trigger fills in.
create table outstanding (
    time timestamptz,
    tenant_id integer,
    shard smallint,
    currency text collate "C",
    source text collate "C",
    price_currency text collate "C",
    paid_change numeric not null,
    value_change numeric not null,
    paid_micros numeric not null,
    value_micros numeric not null,
    primary key (currency, tenant_id, source, price_currency, shard, time)
);

-- ==== The catalogue, and what owners have of it ====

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

-- ==== Tokens ====

-- The database transaction that last changed a token, which is nearly always its revocation.
-- Replicas ask for the rows that their previous snapshot could not see. Unlike a time, that
-- misses no change that was slow to commit.
create table token_changes (
    token_id bigint primary key references tokens on delete cascade,
    changed_by xid8 not null,
    tenant_id integer not null
);
create index token_changes_in_order on token_changes (changed_by);

-- The caller's id under which a token was asked for, which makes a retry find that token.
create table token_requests (
    key uuid primary key,
    token_id bigint not null unique references tokens on delete cascade,
    tenant_id integer not null,
    -- A digest of what was asked for.
    terms text not null,
    -- The secret is made from this and the caller's own token, which is not stored.
    salt text not null
);

-- The codes that can be exchanged for a match's token. Until one is, the token has no secret, and
-- its `hash` is 16 random bytes where a secret's has 32.
create table token_codes (
    token_id bigint references tokens on delete cascade,
    hash bytea,
    tenant_id integer not null,
    expire_time timestamptz not null,
    primary key (token_id, hash)
);

-- What a support token has credited on the latest day that it did.
create table daily_credits (
    token_id bigint,
    day bigint not null,
    tenant_id integer,
    currency text collate "C",
    used_micros numeric not null check (used_micros >= 0),
    primary key (token_id, currency, tenant_id)
);

-- When tokens were last used, by their ids. A row serves 256 ids, so a fleet costs few writes.
create table token_uses (
    block bigint,
    tenant_id integer,
    times jsonb not null,
    primary key (block, tenant_id)
) with (fillfactor = 50);

-- ==== Actions, erasures and standbys ====

-- Finds the transactions that are actions: a row for each owner that one concerns, and a row with
-- an empty owner for the whole log.
create table action_index (
    time timestamptz,
    transaction_id bigint,
    -- Zero for the command line.
    token_id bigint not null,
    tenant_id integer check (tenant_id = transaction_id >> 47),
    owner_id text collate "C",
    primary key (owner_id, tenant_id, time, transaction_id)
);
create index actions_by_token on action_index (token_id, owner_id, tenant_id, time, transaction_id)
    where token_id > 0;

-- The latest erasure of each owner. It covers their text up to and with that time.
create table erasures (
    owner_id text collate "C",
    tenant_id integer,
    time timestamptz not null,
    primary key (owner_id, tenant_id)
);

-- Random ids that show how far a standby has replayed. Each is kept for about a minute.
create table standby_marks (
    id uuid primary key default gen_random_uuid(),
    time timestamptz not null default now()
);

-- ==== What stays of archived history, which only the schema's owner writes ====

create table archive_cuts (
    tenant_id integer,
    number integer,
    end_time timestamptz not null,
    -- Whether its part has no row left that a later run could remove.
    is_pruned boolean not null default false,
    -- The class Cut. The log of actions has the digest of this text.
    document text not null,
    primary key (tenant_id, number)
);

-- Each shard's last ids at its tenant's latest cut.
create table archive_heads (
    shard_id bigint primary key,
    tenant_id integer not null,
    last_transaction_id bigint not null,
    last_line_id bigint not null,
    last_session_id bigint not null,
    last_time timestamptz not null,
    hash bytea not null,
    -- The line itself, by which the feed knows the cursor of a reader who had caught up.
    last_line json
);

-- What all history before the cut adds up to, such as a wallet's figures. `verify` starts from
-- these. The key and the state are JSON.
create table archive_openings (
    key text collate "C",
    name text collate "C",
    tenant_id integer,
    state text not null,
    primary key (name, tenant_id, key)
) with (fillfactor = 80);

-- The hash of a removed transaction, for as long as the next one of its shard needs it.
create table archived_hashes (
    id bigint primary key,
    tenant_id integer not null,
    hash bytea not null
);

-- The callers' ids that removed transactions held. Those of lines simply stay in `claims`.
create table archived_keys (
    key uuid primary key,
    transaction_id bigint not null,
    tenant_id integer not null
);

-- ==== What triggers keep ====

-- Tables that only triggers write, so that a commit or a read costs the same after any history.
-- They start empty, and whoever reads them adds what version 1 wrote.
--
-- While any session holds an old snapshot, as pg_dump does, PostgreSQL keeps every version of a row
-- that is written after it. So a row that most commits change ends its key with a column that goes
-- up each time. A backward scan then finds the newest version first, and stops there.

-- The latest minute of each running total.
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

-- Finds external payouts by time, since they have no line. A trigger adds a row for each.
create table external_payouts (
    tenant_id integer,
    time timestamptz,
    transaction_id bigint,
    primary key (tenant_id, time, transaction_id)
);

-- Finds allowances by their owner. An index would have to be built in this migration.
create table owner_allowances (
    owner_id text collate "C",
    tenant_id integer,
    scope text collate "C",
    currency text collate "C",
    primary key (owner_id, tenant_id, scope, currency)
);
