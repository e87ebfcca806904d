-- What no writer may change: history, final states, and the figures that triggers keep.

create or replace function refuse(rule text, message text) returns void
language plpgsql as $$
begin
    raise exception '%', message using errcode = 'check_violation', constraint = rule;
end $$;

-- Whether the schema's owner has said that this transaction archives, erases or deletes a tenant.
create or replace function is_removing() returns boolean
language sql stable
return pg_catalog.current_setting('fleetledger.removing', true) is not distinct from 'on'
    and pg_catalog.pg_has_role((
        select nspowner from pg_catalog.pg_namespace where nspname = 'fleetledger'), 'usage');

create or replace function refuse_edit() returns trigger
language plpgsql set search_path = fleetledger, pg_temp as $$
begin
    if tg_op <> 'TRUNCATE' and is_removing() then
        return null;
    end if;
    perform refuse('append_only',
        format('%s on %s is refused: a correction is a new posting', tg_op, tg_table_name));
    return null;
end $$;

create or replace trigger append_only before update or delete or truncate on transactions
    for each statement execute function refuse_edit();
create or replace trigger append_only before update or delete or truncate on entries
    for each statement execute function refuse_edit();
create or replace trigger append_only before update or delete or truncate on claims
    for each statement execute function refuse_edit();
create or replace trigger append_only before update or delete or truncate on tallies
    for each statement execute function refuse_edit();
create or replace trigger append_only before update or delete or truncate on follow_ups
    for each statement execute function refuse_edit();
create or replace trigger append_only before update or delete or truncate on segments
    for each statement execute function refuse_edit();
create or replace trigger never_removed before delete or truncate on accruals
    for each statement execute function refuse_edit();
create or replace trigger never_removed before delete or truncate on sessions
    for each statement execute function refuse_edit();
create or replace trigger never_removed before delete or truncate on shards
    for each statement execute function refuse_edit();
create or replace trigger terms_are_fixed
    before update of block, time, tenant_id, seller_id, currency, transaction_ids on accruals
    for each statement execute function refuse_edit();
create or replace trigger terms_are_fixed
    before update of id, tenant_id, scope, epoch, open_time on sessions
    for each statement execute function refuse_edit();
-- AFTER, because a BEFORE trigger locks each row first, whatever its condition says.
create or replace trigger drains_once after update on accruals for each row
    when (old.drain_id is not null) execute function refuse_edit();
create or replace trigger settles_once after update on sessions for each row
    when (old.state = 'settled' or (old.state = 'sealed' and new.state <> 'settled'))
    execute function refuse_edit();
create or replace trigger starts_empty before insert on balances for each row
    when ((new.available, new.posted, new.held, new.earned, new.debt) <> (0, 0, 0, 0, 0))
    execute function refuse_edit();
create or replace trigger by_triggers_only
    before update of owner_id, currency, tenant_id, available, posted, held, earned, debt, has_earned
        or delete or truncate on balances
    for each statement when (pg_trigger_depth() = 0) execute function refuse_edit();

do $$
declare
    derived text;
begin
    foreach derived in array array[
        'past_totals', 'latest_totals', 'parked_totals', 'maturities', 'late_maturities',
        'waiting_sellers', 'scope_segments'
    ] loop
        execute format($trigger$
            create or replace trigger by_triggers_only
                before insert or update or delete or truncate on %I
                for each statement when (pg_trigger_depth() = 0) execute function refuse_edit()
        $trigger$, derived);
    end loop;
end $$;
