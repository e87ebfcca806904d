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
alter table tokens enable always trigger note_change;
