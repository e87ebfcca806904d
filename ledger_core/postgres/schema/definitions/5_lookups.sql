-- Triggers that list new rows in small tables, whoever writes them.

-- Lists each external payout in `external_payouts`.
create or replace function note_external_payout() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
begin
    insert into external_payouts values (new.tenant_id, new.time, new.id);
    return null;
end $$;

create or replace trigger note_payout after insert on transactions for each row
    when (new.kind = 'payout' and new.line_count = 0) execute function note_external_payout();
create or replace trigger by_triggers_only
    before insert or update or delete or truncate on external_payouts
    for each statement when (pg_trigger_depth() = 0) execute function refuse_edit();

-- Lists each new segment of a scope in `scope_segments`.
create or replace function list_segments() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
begin
    insert into scope_segments
    select token_id, time, first_line_id, tenant_id, has_orders(bodies), scope
    from added where scope <> '';
    return null;
end $$;

create or replace trigger list_added after insert on segments
    referencing new table as added for each statement execute function list_segments();

-- Keeps `tenant_roll`. The serving role cannot write that itself.
create or replace function enrol_tenant() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
begin
    insert into tenant_roll values (new.tenant_id) on conflict do nothing;
    return null;
end $$;

create or replace trigger enrol after insert on tenants
    for each row execute function enrol_tenant();

-- A trigger, so that replicas hear of a revocation from any writer.
create or replace function note_token_change() returns trigger
language plpgsql security definer set search_path = fleetledger, pg_temp as $$
begin
    insert into token_changes (token_id, changed_by, tenant_id)
    values (new.id, pg_current_xact_id(), new.tenant_id)
    on conflict (token_id) do update set changed_by = excluded.changed_by;
    return null;
end $$;

create or replace trigger note_change after update on tokens
    for each row execute function note_token_change();
