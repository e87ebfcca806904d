-- For run.py. The locks are in ranges that spell "flar" and "flaw", to stay clear of other programs.

-- name: settings
select set_config(name, value, true) from unnest(
    %(names)s::text[] || array[
        'statement_timeout', 'idle_in_transaction_session_timeout', 'lock_timeout', 'work_mem',
        'enable_seqscan', 'enable_bitmapscan', 'enable_hashjoin', 'enable_mergejoin'],
    %(values)s::text[] || array['0', '0', '60s', '64MB', 'off', 'off', 'off', 'off']) s (name, value)

-- name: is_owner
select pg_has_role(relowner, 'usage'), set_config('lock_timeout', '1s', true)
from pg_class where oid = 'archive_cuts'::regclass

-- name: lock_run
select pg_advisory_xact_lock((x'666c6172'::bigint << 32) + %(tenant)s::integer)

-- name: lock_writing
select pg_advisory_xact_lock((x'666c6177'::bigint << 32) + %(tenant)s::integer)

-- name: is_to_come
select moment(%(time)s::bigint) > clock_timestamp()

-- name: wait_out
select wait_out_shards(%(ids)s::integer[])

-- name: cuts
select json_agg(document::json order by number) from archive_cuts where tenant_id = %(tenant)s::integer

-- name: last_number
select coalesce(max(number), 0) from archive_cuts where tenant_id = %(tenant)s::integer

-- name: record
with cut as (
    insert into archive_cuts (tenant_id, number, end_time, document)
    values (%(tenant)s::integer, %(number)s::integer, moment(%(time)s::bigint), %(document)s::text)
)
insert into archive_heads as old (
    shard_id, tenant_id, last_transaction_id, last_line_id, last_session_id, last_time, hash,
    last_line)
select shard_id, %(tenant)s, last_transaction_id, last_line_id, last_session_id, moment(last_time),
    decode(hash, 'hex'), (
        -- Without its free text, which an erasure could not reach here.
        select json_build_array(id, micros(time), session_id, number, body)
        from lines_between(h.last_line_id, h.last_line_id) limit 1)
from json_to_recordset(%(document)s::json -> 'heads') h (
    shard_id bigint, last_transaction_id bigint, last_line_id bigint, last_session_id bigint,
    last_time bigint, hash text)
on conflict (shard_id) do update set
    last_transaction_id = excluded.last_transaction_id, last_line_id = excluded.last_line_id,
    last_session_id = excluded.last_session_id, last_time = excluded.last_time, hash = excluded.hash,
    last_line = coalesce(excluded.last_line, old.last_line)

-- name: unpruned
select json_agg(number) from archive_cuts where tenant_id = %(tenant)s::integer and not is_pruned

-- name: mark_pruned
update archive_cuts set is_pruned = true
where (tenant_id, number) = (%(tenant)s::integer, %(number)s::integer)

-- name: vacuum
-- So that new history fills the space. Cutting a table's end off would lock its writers out.
vacuum (truncate false, index_cleanup on, skip_locked)
    fleetledger.transactions, fleetledger.entries, fleetledger.segments, fleetledger.tallies,
    fleetledger.follow_ups, fleetledger.accruals, fleetledger.sessions, fleetledger.scope_segments,
    fleetledger.item_history, fleetledger.outstanding, fleetledger.maturities,
    fleetledger.late_maturities, fleetledger.archive_openings, fleetledger.archived_hashes,
    fleetledger.parked_totals, fleetledger.latest_totals, fleetledger.balances, fleetledger.allowances
