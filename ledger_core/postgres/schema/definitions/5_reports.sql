-- What keeps the reports' own tables.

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

alter table transactions enable always trigger note_payout;
alter table external_payouts enable always trigger by_triggers_only;
