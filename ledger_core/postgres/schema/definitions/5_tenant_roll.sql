-- Keeps `tenant_roll`. The serving role cannot write that itself.

create or replace function enrol_tenant() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
begin
    insert into tenant_roll values (new.tenant_id) on conflict do nothing;
    return null;
end $$;

create or replace trigger enrol after insert on tenants
    for each row execute function enrol_tenant();
alter table tenants enable always trigger enrol;
