-- name: issue
-- Gives nothing if the token already has its secret.
insert into token_codes (token_id, hash, tenant_id, expire_time)
select id, decode(%(hash)s, 'hex'), tenant_id, now() + %(ttl)s::bigint * interval '1 microsecond'
from tokens where id = %(id)s::bigint and length(hash) = 16
returning to_json(micros(expire_time))

-- name: exchange
-- The row's lock decides a race: whoever comes second finds the first one's hash. A retry by the
-- winner finds its own, even after the code has expired.
with code as (
    select token_id, expire_time from token_codes
    where (token_id, hash) = (%(id)s::bigint, decode(%(code_hash)s, 'hex'))
),
won as (
    update tokens set hash = decode(%(hash)s, 'hex')
    where id = (select token_id from code where expire_time > now())
      and (length(hash) = 16 or hash = decode(%(hash)s, 'hex'))
      and revoke_time is null and expire_time > now()
    returning id
)
select json_build_array(scope, micros(expire_time)) from tokens
where id = (select token_id from code) and revoke_time is null and expire_time > now()
  and (hash = decode(%(hash)s, 'hex') or id = (select id from won))
