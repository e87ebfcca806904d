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

-- IS TRUE keeps the planner from choosing an index for the sake of the policy.
--
-- A policy runs on rows, so an empty table would never ask for the tenant. The second arm of
-- all_tenants holds for no row and stops at its first test, but the planner calls the function to
-- estimate it, and so raises the error for every table.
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
            drop policy if exists all_tenants on %1$s;
            create policy own_rows on %1$s
                using ((%2$s = (select current_tenant())) is true);
            create policy all_tenants on %1$s for select
                using ((select current_tenant()) is null or (
                    %2$s is null and %2$s = nullif(current_tenant(), current_tenant())));
        $policies$, tenant_table, tenant);
    end loop;
end $$;
