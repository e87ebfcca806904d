-- A co-writer of 0.1 works on its caller's connection, so nothing tells it from a person except
-- that it writes through this function.
create or replace function take_locks(
    tenant integer, offered integer[], wanted_scopes text[], wanted_owners text[], skip_busy boolean
) returns json language plpgsql as $$
begin
    perform fleetledger.refuse_release();
end $$;

-- One that is inside the former function now, waiting for this migration's locks, goes on to read
-- its tenant's version. A new one sends it back to check the schema's.
do $$
declare
    tenant integer;
begin
    set local fleetledger.tenant = 'all';
    foreach tenant in array array(select tenant_id from tenants) loop
        perform set_config('fleetledger.tenant', tenant::text, true);
        update tenants set version = version + 1 where tenant_id = tenant;
    end loop;
    set local fleetledger.tenant = '';
end $$;
