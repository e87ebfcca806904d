-- The parts of a seller's money that cannot be paid out yet.

-- What was credited to the seller, and is still waiting at a time.
create or replace function waiting_micros(tenant integer, owner text, code text, at timestamptz)
returns numeric language plpgsql stable as $$
begin
    return (
        select coalesce(sum(amount_micros), 0) from fleetledger.entries
        where (owner_id, currency, tenant_id) = (owner, code, tenant) and mature_time > at);
end $$;

-- The seller's shares that wait for the drain.
create or replace function parked_micros(tenant integer, owner text, code text)
returns numeric language plpgsql stable as $$
begin
    return (
        select coalesce(sum(p.parked_micros), 0) from fleetledger.pending_accruals p
        where (tenant_id, seller_id, currency) = (tenant, owner, code));
end $$;

-- All that GetBalances says about one owner and currency.
create or replace function figures(tenant integer, owner text, code text)
returns setof json language sql stable as $$
    select json_build_array(
        json_build_array(
            owner, code, coalesce(b.available, 0), coalesce(b.held, 0), coalesce(b.earned, 0),
            coalesce(b.debt, 0)),
        coalesce(b.available - b.posted, 0),
        fleetledger.parked_micros(tenant, owner, code),
        fleetledger.waiting_micros(tenant, owner, code, now()),
        exists (
            select from fleetledger.owners
            where (owner_id, tenant_id) = (owner, tenant) and frozen))
    from (select) one
    left join lateral (
        select * from fleetledger.balances
        where (owner_id, currency, tenant_id) = (owner, code, tenant) offset 0
    ) b on true
$$;
