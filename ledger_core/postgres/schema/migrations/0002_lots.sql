-- Lots of paid, free, expiring and platform-bound money, and chargebacks of a part of a top-up.

alter type account_kind add value 'expired';
alter type posting_kind add value 'expiry';
drop index one_chargeback_per_top_up;

alter table currencies add column paid_first boolean not null default false;

-- How much of `available` is in lots, by their queue. The rest is plain money.
alter table balances add column lot_totals jsonb not null default '{}';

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
