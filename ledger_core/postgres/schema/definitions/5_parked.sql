-- The sum of a seller's parked shares, kept in `parked_totals`.

create or replace function parked_micros(tenant integer, owner text, code text)
returns numeric language plpgsql stable as $$
begin
    return (
        -- One probe for each of the seller's rows, which lands on its newest version.
        with recursive parts as (
            (select shard_id, amount_micros from fleetledger.parked_totals
             where (seller_id, currency, tenant_id) = (owner, code, tenant)
             order by shard_id desc, revision desc limit 1)
            union all
            select lower.* from parts, lateral (
                select shard_id, amount_micros from fleetledger.parked_totals
                where (seller_id, currency, tenant_id) = (owner, code, tenant)
                  and shard_id < parts.shard_id
                order by shard_id desc, revision desc limit 1
            ) lower
        )
        select coalesce(sum(amount_micros), 0) from parts
    ) + (
        select coalesce(sum(p.parked_micros), 0) from fleetledger.pending_accruals p
        where (tenant_id, seller_id, currency) = (tenant, owner, code)
          and time <= (select fleetledger.version_1_end(tenant)));
end $$;

-- A row is replaced by its next revision. Of two writers that did so at once, one would break the
-- primary key, so no change can be lost.
create or replace function add_to_parked(changes parked_totals[]) returns void
language plpgsql as $$
begin
    with revised as materialized (
        select c.seller_id, c.currency, c.tenant_id, c.shard_id, newest.ctid as replaces,
            coalesce(newest.revision, 0) + 1 as revision,
            coalesce(newest.amount_micros, 0) + c.amount_micros as amount_micros
        from unnest(changes) c left join lateral (
            select ctid, revision, amount_micros from parked_totals
            where (seller_id, currency, tenant_id, shard_id)
                = (c.seller_id, c.currency, c.tenant_id, c.shard_id)
            order by revision desc limit 1
        ) newest on true
    ),
    replaced as (
        delete from parked_totals where ctid = any (array(select replaces from revised))
    )
    insert into parked_totals
    select seller_id, currency, tenant_id, shard_id, revision, amount_micros from revised;
end $$;

create or replace function after_parking() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
declare
    changes parked_totals[];
begin
    with since as materialized (
        select tenant_id, version_1_end(tenant_id) from added group by tenant_id
    )
    select array_agg(change) into changes from (
        select (seller_id, currency, tenant_id, shard_of_block(block), 0, sum(micros))::parked_totals
        from added join since using (tenant_id), unnest(amounts) micros
        where drain_id is null and time > version_1_end
        group by seller_id, currency, tenant_id, shard_of_block(block)
    ) sums (change);
    -- The service holds this lock already. Any other writer must wait its turn.
    perform pg_advisory_xact_lock(shard_lock(shard_id)) from unnest(changes) group by shard_id;
    perform add_to_parked(changes);
    return null;
end $$;

-- A drain or a refund.
create or replace function after_unparking() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
declare
    changes parked_totals[];
begin
    with since as materialized (
        select tenant_id, version_1_end(tenant_id) from after group by tenant_id
    )
    select array_agg(change) into changes from (
        select (seller_id, currency, tenant_id, -1, 0, sum(sign * micros))::parked_totals
        from (select *, -1 as sign from before union all select *, 1 from after) versions
            join since using (tenant_id), unnest(amounts) micros
        where drain_id is null and time > version_1_end
        group by seller_id, currency, tenant_id
    ) sums (change);
    -- The service holds these locks too.
    perform from unnest(changes) c, lateral (
        select from owners where (owner_id, tenant_id) = (c.seller_id, c.tenant_id)
        for no key update) locked;
    perform add_to_parked(changes);
    return null;
end $$;

create or replace trigger sum_added after insert on accruals
    referencing new table as added for each statement execute function after_parking();
create or replace trigger sum_changed after update on accruals
    referencing old table as before new table as after
    for each statement execute function after_unparking();
