-- name: offers
-- With `selling`, a game server's scope, only those that it may sell now.
select json_agg(json_build_array(
    json_build_array(sku, terms, item_ids, counts_stock, counts_buyers),
    case when counts_stock then (
        select sold from stocks where (sku, tenant_id) = (o.sku, o.tenant_id)) else 0 end) order by sku)
from (
    with wanted as not materialized (
        select * from offers
        where tenant_id = %(tenant)s and sku > %(after)s and sku >= %(prefix)s
          and sku < %(past_prefix)s
    )
    (select * from wanted where %(selling)s = '' order by sku limit %(limit)s::integer)
    union all
    -- One walk for each prefix of the scope, so that other scopes' offers are never read.
    select listed.* from (
        select left(%(selling)s, n) as prefix from generate_series(0, length(%(selling)s)) n
        where %(selling)s <> '' offset 0
    ) p, lateral (
        select * from wanted
        where listed_prefix = p.prefix
          and coalesce((terms -> 'start_time')::bigint <= micros(now()), true)
          and coalesce((terms -> 'end_time')::bigint > micros(now()), true)
        order by sku limit %(limit)s
    ) listed
    order by sku limit %(limit)s
) o

-- name: entitlements
-- Null if a game server's scope holds no live allowance of the owner's.
with owned as not materialized (
    select * from entitlements
    where (owner_id, tenant_id) = (%(owner_id)s, %(tenant)s) and item_id > %(after)s
      and figure > case kind when %(timed)s::smallint then micros(now()) else 0 end
)
select coalesce(json_agg(json_build_array(owner_id, item_id, kind, figure) order by item_id), '[]')
from (
    (select * from owned where cardinality(%(item_ids)s::text[]) = 0
     order by item_id limit %(limit)s::integer)
    union all
    (select * from owned where item_id = any (%(item_ids)s) order by item_id limit %(limit)s)
) page
having %(scope)s = '' or exists (
    select from allowances
    where (scope, owner_id) = (%(scope)s, %(owner_id)s) and expire_time > now())
