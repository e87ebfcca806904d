-- name: page
select json_agg(json_build_array(
    id, role, scope, label, micros(create_time), micros(expire_time), micros(revoke_time),
    stored_bytes_per_hour, coalesce(daily_limits, '{}'), creator_id, creator, (
        select times -> page.id::text from token_uses
        where (block, tenant_id) = (token_block(page.id), %(tenant)s))) order by id)
from (
    (select * from tokens
     where %(scope)s = '' and tenant_id = %(tenant)s and id > %(after)s::bigint
       and (%(include_ended)s or (revoke_time is null and coalesce(expire_time > now(), true)))
     order by id limit %(limit)s::integer)
    union all
    (select * from tokens
     where %(scope)s <> '' and scope = %(scope)s and tenant_id = %(tenant)s and id > %(after)s
       and (%(include_ended)s or (revoke_time is null and coalesce(expire_time > now(), true)))
     order by id limit %(limit)s)
) page

-- name: scope_of
select to_json(scope) from tokens where id = %(id)s::bigint
