-- Row-level security. A transaction names its tenant's id in the setting `fleetledger.tenant`, or
-- says 'all' to read across tenants and write nothing. Naming none is an error.

create or replace function current_tenant() returns integer
language plpgsql stable parallel safe cost 1 as $$
declare
    -- The type is qualified because a session resolves it once, at the first call. Otherwise a
    -- caller's temporary type called `text` could later run inside a trigger, as the schema's owner.
    named pg_catalog.text := pg_catalog.current_setting('fleetledger.tenant', true);
begin
    -- Every policy comes through here, so a release that is too old can neither read nor write.
    if fleetledger.is_outdated() then
        perform fleetledger.refuse_release();
    end if;
    if coalesce(named, '') = '' then
        raise exception 'no tenant is set' using errcode = 'insufficient_privilege',
            hint = 'Run SET LOCAL fleetledger.tenant = ID first.';
    end if;
    return nullif(named, 'all')::integer;
end $$;

-- IS TRUE keeps the planner from choosing an index for the sake of the policy.
--
-- Policies are evaluated for rows, so a query on an empty table would succeed with no tenant set.
-- The second half of all_tenants prevents that. It is false for every row, but the planner calls
-- current_tenant() to estimate it, which raises the error.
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
        select 'claims'::regclass, 'tenant_of(line_id)'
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

-- True from the moment that the tenant's deletion begins.
create or replace function is_deleted(tenant integer) returns boolean
language sql stable
return exists (select from fleetledger.tenant_roll where id = tenant and delete_time is not null);
