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

-- Policies are evaluated for rows, so a query on an empty table would succeed with no tenant set.
-- This is declared immutable so that the planner calls it, which raises the error and leaves
-- nothing of it in the plan. Whenever it returns, it returns true.
create or replace function names_a_tenant() returns boolean
language plpgsql immutable parallel safe as $$
begin
    perform fleetledger.current_tenant();
    return true;
end $$;

-- Each command has one policy with one subquery, since a statement sets up every one anew. Under
-- 'all' the comparison is null, which only reading accepts. IS keeps the planner from choosing an
-- index for the sake of a policy.
do $$
declare
    tenant_table regclass;
    tenant text;
    command text;
begin
    for tenant_table, tenant in
        select c.oid, 'tenant_id' from pg_class c join pg_attribute a on a.attrelid = c.oid
        where c.relnamespace = 'fleetledger'::regnamespace and c.relkind = 'r'
          and a.attname = 'tenant_id'
        union all
        select 'claims'::regclass, 'tenant_of(line_id)'
    loop
        execute format(
            'alter table %s enable row level security, force row level security', tenant_table);
        foreach command in array array['select', 'insert', 'update', 'delete'] loop
            execute format($policy$
                drop policy if exists may_%2$s on %1$s;
                create policy may_%2$s on %1$s for %2$s
                    %3$s (names_a_tenant() and (%4$s = (select current_tenant())) is %5$s)
            $policy$, tenant_table, command,
                case command when 'insert' then 'with check' else 'using' end, tenant,
                case command when 'select' then 'not false' else 'true' end);
        end loop;
    end loop;
end $$;

-- True from the moment that the tenant's deletion begins.
create or replace function is_deleted(tenant integer) returns boolean
language sql stable
return exists (select from fleetledger.tenant_roll where id = tenant and delete_time is not null);
