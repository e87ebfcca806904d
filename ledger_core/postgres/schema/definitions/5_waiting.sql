-- The sum of a seller's earnings that are still waiting, and the lists of who may be paid out.

-- The lengths of the slots in `late_maturities`, as powers of two in microseconds: an instant, 17
-- seconds, 36 minutes and 3 days. Each comes with the next longer one.
create or replace function slot_lengths() returns table (bits integer, next_bits integer)
language sql immutable parallel safe as $$
    values (0, 24), (24, 31), (31, 38), (38, 62)
$$;

-- What matures after a time: the entries that are in no running total, then the rest of that total,
-- then what was added out of order. The tables are described in migrations/0002_2_tables.sql.
create or replace function waiting_micros(tenant integer, owner text, code text, at timestamptz)
returns numeric language plpgsql stable as $$
declare
    summed_after pg_catalog.timestamptz := (
        select coalesce(min(mature_time), 'infinity') from fleetledger.maturities
        where (owner_id, currency, tenant_id) = (owner, code, tenant));
    since pg_catalog.timestamptz := greatest(at, summed_after);
    unsummed numeric := (
        select coalesce(sum(amount_micros), 0) from fleetledger.entries
        where (owner_id, currency, tenant_id) = (owner, code, tenant)
          and mature_time > at and mature_time <= summed_after);
begin
    if summed_after = 'infinity' then
        return unsummed;
    end if;
    return unsummed + (
        select running_micros from fleetledger.maturities
        where (owner_id, currency, tenant_id) = (owner, code, tenant)
        order by mature_time desc limit 1
    ) - (
        select running_micros from fleetledger.maturities
        where (owner_id, currency, tenant_id) = (owner, code, tenant) and mature_time <= since
        order by mature_time desc limit 1
    ) + (
        -- Of each length, the slots from now until a slot of the next longer one begins.
        select coalesce(sum(late.amount_micros), 0) from (
            select bits, now >> bits as this_slot,
                ((now >> next_bits) + 1) << (next_bits - bits) as end_slot
            from fleetledger.slot_lengths(), fleetledger.micros(since) now offset 0
        ) r, lateral (
            select amount_micros from fleetledger.late_maturities
            where (owner_id, currency, tenant_id, slot_bits) = (owner, code, tenant, r.bits)
              and slot > r.this_slot and slot < r.end_slot
            offset 0
        ) late);
end $$;

-- Takes new entries that have a maturity.
create or replace function add_to_waiting(added entries[]) returns void
language plpgsql as $$
begin
    -- A seller's first row, at the latest maturity that schema version 1 gave them.
    insert into maturities
    select owner_id, currency, tenant_id, (
        select coalesce(max(mature_time), '-infinity') from entries e
        where (e.owner_id, e.currency, e.tenant_id) = (a.owner_id, a.currency, a.tenant_id)
          and mature_time is not null and (e.time <= version_1_end(a.tenant_id)) is true), 0
    from (select distinct owner_id, currency, tenant_id from unnest(added)) a
    where not exists (
        select from maturities m
        where (m.owner_id, m.currency, m.tenant_id) = (a.owner_id, a.currency, a.tenant_id) offset 0);

    with sums as materialized (
        select a.*, latest.running_micros, a.mature_time > latest.mature_time as is_in_order
        from (
            select owner_id, currency, tenant_id, mature_time, sum(amount_micros) as amount
            from unnest(added) group by owner_id, currency, tenant_id, mature_time
        ) a, lateral (
            select * from maturities m
            where (m.owner_id, m.currency, m.tenant_id) = (a.owner_id, a.currency, a.tenant_id)
            order by mature_time desc limit 1
        ) latest
    ),
    appended as (
        insert into maturities
        select owner_id, currency, tenant_id, mature_time, running_micros + sum(amount) over (
            partition by owner_id, currency, tenant_id order by mature_time)
        from sums where is_in_order
    ),
    listed as (
        insert into waiting_sellers as w
        select currency, tenant_id, owner_id, min(mature_time) from sums where amount > 0
        group by currency, tenant_id, owner_id
        on conflict (currency, tenant_id, owner_id) do update set mature_time = excluded.mature_time
        where excluded.mature_time < w.mature_time
    )
    insert into late_maturities as l
    select owner_id, currency, tenant_id, bits, micros(mature_time) >> bits, sum(amount)
    from sums s, slot_lengths()
    where not is_in_order and mature_time > (
        select min(mature_time) from maturities m
        where (m.owner_id, m.currency, m.tenant_id) = (s.owner_id, s.currency, s.tenant_id))
    group by 1, 2, 3, 4, 5
    on conflict (owner_id, currency, tenant_id, slot_bits, slot)
    do update set amount_micros = l.amount_micros + excluded.amount_micros;
end $$;

-- If less than one step is left to pay out, takes the seller off the lists until more matures.
create or replace function unlist_if_paid(tenant integer, owner text, in_currency text) returns void
language plpgsql as $$
begin
    if (
        select earned - debt - waiting_micros(tenant, owner, in_currency, now()) from balances
        where (owner_id, currency, tenant_id) = (owner, in_currency, tenant)
    ) < (
        select step_micros from currencies where (tenant_id, code) = (tenant, in_currency)
    ) then
        update balances set has_earned = false
        where (owner_id, currency, tenant_id) = (owner, in_currency, tenant) and has_earned is true;
        delete from waiting_sellers
        where (currency, tenant_id, owner_id) = (in_currency, tenant, owner);
        insert into waiting_sellers
        select in_currency, tenant, owner, mature_time from entries
        where (owner_id, currency, tenant_id) = (owner, in_currency, tenant) and mature_time > now()
        order by mature_time limit 1;
    end if;
end $$;

create or replace function after_earnings() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
declare
    waiting entries[];
    lowers boolean;
begin
    select array_agg(added::entries) filter (where mature_time is not null),
        bool_or(amount_micros < 0)
    into waiting, lowers from added where kind in ('earned', 'receivable');
    if waiting is not null then
        perform add_to_waiting(waiting);
    end if;
    if lowers then
        perform unlist_if_paid(tenant_id, owner_id, currency) from added
        where kind in ('earned', 'receivable') and amount_micros < 0
        group by tenant_id, owner_id, currency;
    end if;
    return null;
end $$;

-- Triggers fire in the order of their names. So `check_added` has updated each seller's balance by
-- now, and the lock on that row keeps other writers away from what this one changes.
create or replace trigger sum_added after insert on entries
    referencing new table as added for each statement execute function after_earnings();
