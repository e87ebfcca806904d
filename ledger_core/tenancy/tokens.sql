-- name: seal
select to_json(seal) from token_seal

-- name: create
with made as (
    insert into tokens (
        tenant_id, hash, role, scope, label, expire_time, stored_bytes_per_hour, daily_limits,
        creator_id, creator)
    select %(tenant)s::integer, decode(%(hash)s, 'hex'), %(role)s::smallint, %(scope)s, %(label)s,
        now() + %(ttl)s::bigint * interval '1 microsecond', %(stored_bytes_per_hour)s::numeric,
        %(daily_limits)s::jsonb, nullif(%(creator_id)s::bigint, 0), %(creator)s
    where may_create_tokens(%(tenant)s, %(creator_id)s)
    returning id, tenant_id, expire_time
),
noted as (
    insert into token_requests (key, token_id, tenant_id, terms, salt)
    select %(key)s::uuid, id, tenant_id, %(terms)s, %(salt)s from made where %(key)s::uuid is not null
)
select json_build_array(id, micros(expire_time)) from made

-- name: requested
select json_build_array(t.id, micros(t.expire_time), encode(t.hash, 'hex'), r.terms, r.salt)
from token_requests r join tokens t on t.id = r.token_id where r.key = %(key)s::uuid

-- name: lock
select pg_advisory_xact_lock(tokens_lock(%(tenant)s::integer))

-- name: revoke
-- Gives the token and, if asked, all that descend from it. Each says whether this revoked it.
-- A token is newer than its creator, so one walk along the tenant's later tokens finds them.
with recursive later as materialized (
    select id, creator_id, scope from tokens
    where %(with_created)s::boolean and tenant_id = %(tenant)s and id > %(id)s::bigint
      and creator_id is not null and (scope = '' or (revoke_time is null and expire_time > now()))
),
makers as materialized (select * from later where scope = ''),
family (id) as (
    select %(id)s
    union
    select m.id from family f join makers m on m.creator_id = f.id
),
named as (
    select id from family
    union
    select id from later where creator_id = any (array(select id from family))
),
revoked as (
    update tokens set revoke_time = clock_timestamp()
    where id = any (array(select id from named)) and revoke_time is null
)
select json_agg(
    json_build_array(id, encode(hash, 'hex'), role, label, revoke_time is null) order by id)
from tokens where id = any (array(select id from named))

-- name: note_uses
select to_json(note_token_uses(%(tenant_ids)s::integer[], %(token_ids)s::bigint[], array(
    select micros(now()) - age from unnest(%(ages)s::bigint[]) age)) is null)

-- name: news
-- One statement, so that the tokens and the changes are as of the snapshot that it returns.
select json_build_object(
    'snapshot', pg_current_snapshot()::text,
    'time', micros(clock_timestamp()),
    'server_start_time', micros(pg_postmaster_start_time()),
    'changed', array(
        select encode(t.hash, 'hex')
        from (
            -- The upper bound leaves out ids that came from another cluster in a dump.
            select token_id from token_changes
            where changed_by >= pg_snapshot_xmax(%(seen)s::text::pg_snapshot)
              and changed_by < pg_snapshot_xmax(pg_current_snapshot())
            union all
            select token_id from token_changes
            where changed_by = any (array(select pg_snapshot_xip(%(seen)s::text::pg_snapshot)))
        ) change, lateral (select hash from tokens where id = change.token_id offset 0) t),
    'found', array(
        select json_build_array(
            asked, t.tenant_id, t.role, t.scope, t.id, t.stored_bytes_per_hour,
            micros(t.expire_time), case when t.scope = '' then t.label else '' end, t.daily_limits)
        -- Row-level security lets an index be searched only for a value that is worked out before.
        from (select asked, decode(asked, 'hex') from unnest(%(hashes)s::text[]) asked offset 0)
            w (asked, hash), lateral (select * from tokens where hash = w.hash offset 0) t
        where t.revoke_time is null))
