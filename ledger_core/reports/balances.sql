-- name: of_owners
select json_agg(f.document order by w.place)
from unnest(%(owner_ids)s::text[]) with ordinality w (owner_id, place),
    figures(%(tenant)s, w.owner_id, %(currency)s) f (document)

-- name: of_sellers
select json_agg(f.document order by owner_id) from (
    select owner_id from balances
    where has_earned and (currency, tenant_id) = (%(currency)s, %(tenant)s)
      and owner_id > %(after)s and earned - debt >= %(minimum)s::numeric
    order by owner_id limit %(limit)s::integer
) w, figures(%(tenant)s, w.owner_id, %(currency)s) f (document)

-- name: not_allowed
-- The first of these owners for whom the scope holds no live allowance.
select to_json(owner_id) from unnest(%(owner_ids)s::text[]) w (owner_id)
where not exists (
    select from allowances a
    where (a.scope, a.owner_id, a.currency, a.tenant_id)
        = (%(scope)s, w.owner_id, %(currency)s, %(tenant)s) and expire_time > now())
limit 1

-- name: allowances
select json_agg(document order by owner_id, currency) from (
    select * from allowance_documents
    where scope = %(scope)s and tenant_id = %(tenant)s and expire_time > now()
      and (owner_id, currency) > (%(after_owner)s, %(after_currency)s)
      and owner_id <= %(last_owner)s
    order by owner_id, currency limit %(limit)s::integer
) page
