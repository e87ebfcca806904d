-- Checkpoints. Row-level security narrows these to one tenant, if one is set.

-- name: heads
select json_build_object(
    'time', to_char(now() at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'),
    'tenants', coalesce(json_agg(json_build_object('id', tenant_id, 'name', name,
      'archived_before', micros(greatest(archived_before(tenant_id), 'epoch')),
      'shards', array(
        select json_build_object(
            'shard', number_of_shard(s.id), 'transaction_count', s.last_transaction_id - base.id,
            'hash', encode(s.head_hash, 'hex'),
            'session_count', s.last_session_id - base.session_id, 'settled_hash', '',
            'unsettled', array(
                select json_build_object(
                    'number', id - base.session_id, 'hash', encode(head_hash, 'hex'))
                from sessions
                where tenant_id = t.tenant_id and settle_time is null and shard_of(id) = s.id
                order by id))
        from shards s, lateral (select shard_start(s.id), session_start(s.id)) base (id, session_id)
        where s.id between first_shard(t.tenant_id) and last_shard(t.tenant_id)
          and (s.last_transaction_id > base.id or s.last_session_id > base.session_id)
        order by s.id)) order by tenant_id), '[]'))
from tenants t where not is_deleted(tenant_id)

-- name: session_heads
select json_agg(json_build_array(id, encode(head_hash, 'hex'), micros(settle_time)) order by id) from (
    select id, head_hash, settle_time from sessions
    where id > %(after)s::bigint and id <= %(last)s::bigint
    order by id limit %(rows)s::integer
) page

-- name: lost_transactions
select json_agg(json_build_array(w.id, w.hash)) from (
    select shard_start(shard_id) + count, hash
    from unnest(%(shard_ids)s::bigint[], %(counts)s::bigint[], %(hashes)s::text[])
        heads (shard_id, count, hash)
) w (id, hash)
where not exists (select from transactions where id = w.id and encode(hash, 'hex') = w.hash offset 0)
  and not exists (select from archived_hashes where id = w.id and encode(hash, 'hex') = w.hash offset 0)

-- name: lost_sessions
-- A session that was open may have grown since, so its head then is any one of its segments.
select json_agg(json_build_array(w.id, w.hash)) from (
    select session_start(shard_id) + count, hash
    from unnest(%(shard_ids)s::bigint[], %(counts)s::bigint[], %(hashes)s::text[])
        heads (shard_id, count, hash)
) w (id, hash)
where not exists (
    select from segments where session_id = w.id and encode(hash, 'hex') = w.hash offset 0)

-- name: scratch_create
-- These three are for SQLite: the sessions that archive files hold.
create table sessions (id integer primary key, head text, settle_time integer)

-- name: scratch_add
insert or replace into sessions values (?, ?, ?)

-- name: scratch_in_order
select id, head, settle_time from sessions order by id
