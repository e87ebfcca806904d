-- History before a tenant's latest cut is archived, whether or not its rows are still here.

create or replace function archived_before(tenant integer) returns timestamptz
language plpgsql stable as $$
begin
    return coalesce((
        select end_time from fleetledger.archive_cuts where tenant_id = tenant
        order by number desc limit 1), '-infinity');
end $$;

create or replace function archive_head(id bigint) returns archive_heads
language plpgsql stable strict as $$
declare
    shard bigint := fleetledger.shard_of(id);
begin
    return (select h from fleetledger.archive_heads h where shard_id = shard);
end $$;

create or replace function is_archived_line(id bigint) returns boolean
language sql stable return coalesce(id <= (archive_head(id)).last_line_id, false);

create or replace function is_archived_transaction(id bigint) returns boolean
language sql stable return coalesce(id <= (archive_head(id)).last_transaction_id, false);

create or replace function is_archived_session(id bigint) returns boolean
language sql stable return coalesce(id <= (archive_head(id)).last_session_id, false)
    and id > session_start(shard_of(id));

-- The same tests for whole tables.
create or replace view archive_times with (security_invoker) as
select tenant_id, max(end_time) as cut_time from archive_cuts group by tenant_id;

create or replace view unarchived_transactions with (security_invoker) as
select * from transactions t where not exists (
    select from archive_heads where shard_id = shard_of(t.id) and t.id <= last_transaction_id);

create or replace view unarchived_entries with (security_invoker) as
select * from entries e where not exists (
    select from archive_heads
    where shard_id = shard_of(e.transaction_id) and e.transaction_id <= last_transaction_id);

create or replace view unarchived_tallies with (security_invoker) as
select * from tallies t where not exists (
    select from archive_heads h
    where shard_id = shard_of(t.first_line_id) and t.first_line_id <= h.last_line_id);

-- One caller's id, for the sum that a cut has of them. See ledger_core/model/cuts.py.
create or replace function key_term(key uuid, id bigint) returns bigint
language sql immutable parallel safe
return ('x' || encode(substr(uuid_send(key), 1, 8), 'hex'))::bit(64)::bigint
    # ('x' || encode(substr(uuid_send(key), 9), 'hex'))::bit(64)::bigint # id;

-- `is_removing` lets the schema's owner remove any row. An archive run also turns on
-- `fleetledger.pruning`, and this then refuses unless each row is from before a recorded cut.
create or replace function refuse_unarchived() returns trigger
language plpgsql set search_path = fleetledger, pg_temp as $$
declare
    is_too_new boolean;
begin
    execute format($check$
        select exists (
            select from (select tenant_id, max(%s) as newest from removed group by tenant_id, %s) r
            where (%s) is not true)
    $check$, tg_argv[0], tg_argv[1], tg_argv[2]) into is_too_new;
    if is_too_new then
        perform refuse('append_only',
            format('%s on %s is refused: the rows have not been archived', tg_op, tg_table_name));
    end if;
    return null;
end $$;

do $$
declare
    pruned record;
begin
    for pruned in
        select name, action, age, case when test is null then 'tenant_id'
            else format('shard_of(%s)', age) end as run,
            coalesce(test || '(newest)', 'newest < archived_before(tenant_id)') as test
        from (values
            ('transactions', 'delete', 'id', 'is_archived_transaction'),
            ('entries', 'delete', 'transaction_id', 'is_archived_transaction'),
            ('segments', 'delete', 'first_line_id', 'is_archived_line'),
            ('segments', 'update', 'first_line_id', 'is_archived_line'),
            ('tallies', 'delete', 'last_line_id', 'is_archived_line'),
            ('follow_ups', 'delete', 'line_id', 'is_archived_line'),
            ('sessions', 'delete', 'coalesce(settle_time, ''infinity'')', null),
            ('accruals', 'delete', 'time', null),
            ('scope_segments', 'delete', 'time', null),
            ('item_history', 'delete', 'time', null),
            ('outstanding', 'delete', 'time', null),
            ('maturities', 'delete', 'mature_time', null),
            ('late_maturities', 'delete', 'moment(slot << slot_bits)', null)
        ) listed (name, action, age, test)
    loop
        execute format($trigger$
            create or replace trigger %I after %s on %I referencing old table as removed
                for each statement when (pg_catalog.current_setting('fleetledger.pruning', true) = 'on')
                execute function refuse_unarchived(%L, %L, %L)
        $trigger$, pruned.action || '_only_archived', pruned.action, pruned.name,
            pruned.age, pruned.run, pruned.test);
    end loop;
end $$;

create or replace view opening_totals with (security_invoker) as
select (key::json ->> 0)::bigint as shard_id, (key::json ->> 1) collate "C" as currency,
    (key::json ->> 2) collate "C" as kind, state::numeric as amount, tenant_id
from (select * from archive_openings where name = 'total' offset 0) totals;

-- Shares that are still parked, or that a drain after the cut credited. Their sales stay.
create or replace view live_accruals with (security_invoker) as
select * from accruals
where case when drain_id is null then 0 < any (amounts) else not is_archived_transaction(drain_id) end;
