-- All that GetBalances tells a backend about one owner and currency, in the form of the class
-- Figures. Most owners sell nothing, and a look at an index saves them each function call.
create or replace function figures(tenant integer, owner text, code text)
returns setof json language sql stable as $$
    select json_build_array(
        fleetledger.wallet_document(w.b, owner, code),
        coalesce((w.b).available - (w.b).posted, 0),
        case when exists (
            select from fleetledger.undrained
            where (tenant_id, seller_id, currency) = (tenant, owner, code)
        ) then fleetledger.parked_micros(tenant, owner, code) else 0 end,
        case when exists (
            select from fleetledger.entries
            where (owner_id, currency, tenant_id) = (owner, code, tenant) and mature_time > now()
        ) then fleetledger.waiting_micros(tenant, owner, code, now()) else 0 end,
        exists (
            select from fleetledger.owners
            where (owner_id, tenant_id) = (owner, tenant) and frozen))
    from (select) one
    left join lateral (
        select b from fleetledger.balances b
        where (owner_id, currency, tenant_id) = (owner, code, tenant) offset 0
    ) w on true
$$;
