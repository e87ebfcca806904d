-- Row-level security. A transaction names its tenant's id in the setting `fleetledger.tenant`, or
-- says 'all' to read across tenants and write nothing. Naming none is an error.

create or replace function current_tenant() returns integer
language plpgsql stable parallel safe cost 1 as $$
declare
    -- Whoever calls a function first in a session decides what its unqualified types mean, and the
    -- triggers then run it with the owner's rights.
    named pg_catalog.text := pg_catalog.current_setting('fleetledger.tenant', true);
begin
    if coalesce(named, '') = '' then
        raise exception 'no tenant is set' using errcode = 'insufficient_privilege',
            hint = 'Run SET LOCAL fleetledger.tenant = ID first.';
    end if;
    return nullif(named, 'all')::integer;
end $$;

-- One policy serves reads and writes, because each one more is set up again for every statement.
-- IS NOT FALSE lets 'all' through, and keeps the planner from choosing an index for its sake.
--
-- A policy runs on rows, so an empty table would never ask for the tenant. But the planner calls
-- the function in COALESCE to estimate the condition, and so raises the error for every table.
do $$
declare
    tenant_table regclass;
    tenant text;
begin
    for tenant_table, tenant in
        select c.oid, 'tenant_id' from pg_class c join pg_attribute a on a.attrelid = c.oid
        where c.relnamespace = 'fleetledger'::regnamespace and c.relkind = 'r'
          and a.attname = 'tenant_id'
        union all
        select 'claims'::regclass, '(line_id >> 47)'
    loop
        execute format($policies$
            alter table %1$s enable row level security, force row level security;
            drop policy if exists own_rows on %1$s;
            drop policy if exists own_deletes on %1$s;
            create policy own_rows on %1$s
                using ((%2$s = coalesce((select current_tenant()), current_tenant())) is not false)
                with check (%2$s = (select current_tenant()));
            create policy own_deletes on %1$s as restrictive for delete
                using ((select current_tenant()) is not null);
        $policies$, tenant_table, tenant);
    end loop;
end $$;
