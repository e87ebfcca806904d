-- name: lock
select pg_advisory_xact_lock(shard_lock(%(id)s::bigint))

-- name: head
select take_locks(%(tenant)s::integer, array[%(id)s::integer], '{}', '{}', '{}', null) -> 'head'

-- name: append
with moved as (
    update shards set
        last_transaction_id = %(id)s::bigint, last_time = moment(%(now)s::bigint),
        head_hash = decode(%(hash)s, 'hex')
    where id = shard_of(%(id)s)
),
listed as (
    insert into action_index (time, transaction_id, token_id, tenant_id, owner_id)
    select moment(%(now)s), %(id)s, %(token_id)s::bigint, %(tenant)s::integer,
        unnest(%(owner_ids)s::text[])
)
insert into transactions (id, time, tenant_id, kind, leg_count, memo, hash)
values (%(id)s, moment(%(now)s), %(tenant)s, 'action', 0, %(memo)s, decode(%(hash)s, 'hex'))
