-- Lots, and the running value of the paid ones.

create or replace function spendable_micros(lot lots, at timestamptz) returns numeric
language sql immutable parallel safe
return case when (lot).expire_time > 'epoch' and (lot).expire_time <= at then 0
    else (lot).amount_micros end;

create or replace function add_to_outstanding() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
begin
    select paid_micros, value_micros into new.paid_micros, new.value_micros from outstanding
    where (currency, tenant_id, source, price_currency, shard)
        = (new.currency, new.tenant_id, new.source, new.price_currency, new.shard)
    order by time desc limit 1;
    new.paid_micros := coalesce(new.paid_micros, 0) + new.paid_change;
    new.value_micros := coalesce(new.value_micros, 0) + new.value_change;
    return new;
end $$;

create or replace trigger keep_totals before insert on outstanding
    for each row execute function add_to_outstanding();
create or replace trigger append_only before update or delete or truncate on outstanding
    for each statement execute function refuse_edit();
create or replace trigger never_removed before delete or truncate on lots
    for each statement execute function refuse_edit();
create or replace trigger terms_are_fixed
    before update of line_id, is_paid, tenant_id, owner_id, currency, queue, time, expire_time,
        size_micros, price_micros, price_currency, top_up_id, source on lots
    for each statement execute function refuse_edit();

-- For a commit: enough for `wanted` from the front of each of the wallet's queues, and some of the
-- lots that have run out.
create or replace function front_lots(
    tenant integer, owner text, code text, wanted numeric, most_overdue bigint
) returns setof lots language plpgsql stable as $$
declare
    name pg_catalog.text;
    since pg_catalog.timestamptz;
    lot fleetledger.lots;
    covered pg_catalog.numeric;
begin
    for name in
        select jsonb_object_keys(lot_totals) from fleetledger.balances
        where (owner_id, currency, tenant_id) = (owner, code, tenant)
    loop
        since := case when starts_with(name, 'expiring') then fleetledger.commit_time() else '-infinity' end;
        covered := 0;
        for lot in
            select * from fleetledger.lots
            where (owner_id, currency, tenant_id, queue) = (owner, code, tenant, name)
              and is_live and expire_time > since
            order by expire_time, time, line_id
        loop
            exit when covered >= wanted;
            covered := covered + lot.amount_micros;
            return next lot;
        end loop;
        for lot in
            select * from fleetledger.lots
            where (owner_id, currency, tenant_id, queue) = (owner, code, tenant, name)
              and is_live and expire_time <= since
            order by expire_time, time, line_id limit most_overdue
        loop
            most_overdue := most_overdue - 1;
            return next lot;
        end loop;
    end loop;
end $$;

-- What has run out by some time in each of a wallet's queues, and has no line of expiry yet.
create or replace function overdue_lots(b balances, at timestamptz)
returns table (queue text, micros numeric) language sql stable as $$
    select q.name, sum(l.amount_micros) from jsonb_object_keys(b.lot_totals) q (name), lateral (
        select amount_micros from fleetledger.lots
        where (owner_id, currency, tenant_id, lots.queue) = (b.owner_id, b.currency, b.tenant_id, q.name)
          and is_live and expire_time > 'epoch' and expire_time <= at
        offset 0) l
    group by q.name
$$;

-- A wallet as its owner sees it at some time, in the form of the class Balance. Money that has run
-- out is left out, although its line of expiry may be yet to come.
create or replace function live_wallet(b balances, at timestamptz) returns json
language plpgsql stable as $$
declare
    expired record;
begin
    for expired in select * from fleetledger.overdue_lots(b, at)
    loop
        b.available := b.available - expired.micros;
        b.lot_totals := b.lot_totals
            || jsonb_build_object(expired.queue, (b.lot_totals -> expired.queue)::numeric - expired.micros);
    end loop;
    return json_build_array(b.owner_id, b.currency, b.available, b.held, b.earned, b.debt, b.lot_totals);
end $$;

-- The same for now, and for a wallet that may have no row. Most have no lots, and need no call.
create or replace function wallet_document(b balances, owner text, code text) returns json
language sql stable
return case when (b).lot_totals <> '{}' then live_wallet(b, now()) else json_build_array(
    owner, code, coalesce((b).available, 0), coalesce((b).held, 0), coalesce((b).earned, 0),
    coalesce((b).debt, 0)) end;
