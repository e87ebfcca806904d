-- name: due
-- Only a top-up's free lot expires, so the top-up's line names it.
select line_id as id, expire_time as due_time, 1 as weight, owner_id as bucket_key from lots
where tenant_id = t.tenant_id and is_live and expire_time > 'epoch' and expire_time <= now()

-- name: wallets
select json_agg(json_build_array(line_id, json_build_array(owner_id, currency)))
from lots where line_id = any (%(ids)s::bigint[]) and not is_paid and is_live
