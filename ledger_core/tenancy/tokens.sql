-- name: seal
select to_json(seal) from token_seal

-- name: create
insert into tokens (tenant_id, hash, role, scope, label, expire_time, stored_bytes_per_hour)
values (
    %(tenant)s, decode(%(hash)s, 'hex'), %(role)s, %(scope)s, %(label)s,
    now() + %(ttl)s::bigint * interval '1 microsecond', %(stored_bytes_per_hour)s::numeric)
returning json_build_array(id, micros(expire_time))

-- name: revoke
update tokens set revoke_time = coalesce(revoke_time, clock_timestamp()) where id = %(id)s::bigint
returning to_json(encode(hash, 'hex'))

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
        ) change
        join tokens t on t.id = change.token_id),
    'found', array(
        select json_build_array(
            asked, t.tenant_id, t.role, t.scope, t.id, t.stored_bytes_per_hour,
            micros(t.expire_time))
        from unnest(%(hashes)s::text[]) asked
        join tokens t on t.hash = decode(asked, 'hex')
        where t.revoke_time is null))
