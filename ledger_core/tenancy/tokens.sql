-- name: seal
select to_json(seal) from token_seal

-- name: create
insert into tokens (tenant_id, hash, role, scope, label, expire_time)
values (
    %(tenant)s, decode(%(hash)s, 'hex'), %(role)s, %(scope)s, %(label)s,
    now() + %(ttl)s::bigint * interval '1 microsecond')
returning json_build_array(id, micros(expire_time))

-- name: revoke
update tokens set revoke_time = coalesce(revoke_time, clock_timestamp()) where id = %(id)s::bigint

-- name: look_up
-- The time that is left is worked out here, so that a replica's own clock plays no part.
select json_agg(json_build_array(
    id, tenant_id, role, scope, extract(epoch from expire_time - clock_timestamp())))
from tokens where hash = decode(%(hash)s, 'hex') and revoke_time is null

-- name: lately_revoked
select json_agg(id) from tokens
where revoke_time > (select now() - %(seconds)s::integer * interval '1 s')
