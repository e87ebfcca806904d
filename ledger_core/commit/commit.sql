-- What a commit runs besides reading and writing declared rows.

-- name: take_locks
select take_locks(
    %(tenant)s::integer, %(shards)s::integer[], %(scopes)s::text[], %(owners)s::text[],
    %(skus)s::text[], %(avoided)s::text[])

-- name: check_unclaimed
select refuse('key_is_new', 'a key has been claimed already')
from claims where key = any (%(keys)s::uuid[]) limit 1

-- name: move_shard
update shards set
    last_transaction_id = %(last_transaction_id)s, last_line_id = %(last_line_id)s,
    last_session_id = %(last_session_id)s, last_time = moment(%(now)s),
    head_hash = decode(%(hash)s, 'hex')
where ctid = (select ctid from shards where id = %(id)s::integer order by last_time desc limit 1)

-- name: run_deferred_checks
-- They need their tenant's rows, so they cannot wait until another tenant has been entered.
set constraints fleetledger.decided_at_commit immediate

-- name: defer_checks
set constraints fleetledger.decided_at_commit deferred
