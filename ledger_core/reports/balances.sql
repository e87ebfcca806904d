-- name: of_owners
select json_agg(f.document order by w.place)
from unnest(%(owner_ids)s::text[]) with ordinality w (owner_id, place),
    figures(%(tenant)s, w.owner_id, %(currency)s) f (document)

-- name: allowed_wallets
-- The wallet's figures and the allowance's platform, or null where the scope holds no live allowance.
select json_agg((
    select json_build_array(
        wallet_document(f.b, owner_id, currency), coalesce((f.b).available - (f.b).posted, 0),
        0, 0, false, platform)
    from allowances a left join lateral (
        select b from balances b
        where (owner_id, currency, tenant_id) = (w.owner_id, %(currency)s, %(tenant)s) offset 0
    ) f on true
    where (scope, owner_id, currency, tenant_id) = (%(scope)s, w.owner_id, %(currency)s, %(tenant)s)
      and expire_time > now()
) order by w.place)
from unnest(%(owner_ids)s::text[]) with ordinality w (owner_id, place)

-- name: of_sellers
-- The next owners who may be payable: those with earnings that never waited, and those whose wait
-- is over. If the latter are few, they are found by time and sorted. If they are many, a walk in the
-- order of ids soon fills a page. IS TRUE keeps that walk off the index by time.
with matured as materialized (
    select owner_id from waiting_sellers
    where (currency, tenant_id) = (%(currency)s, %(tenant)s) and mature_time <= now()
    order by mature_time limit %(many)s::integer
),
enough as not materialized (
    select owner_id, has_earned from balances
    where (currency, tenant_id) = (%(currency)s, %(tenant)s) and earned - debt >= %(minimum)s::numeric
)
select json_agg(f.document order by owner_id) from (
    (select owner_id from enough where has_earned and owner_id > %(after)s
     order by owner_id limit %(limit)s::integer)
    union
    (select owner_id from matured m
     where (select count(*) from matured) < %(many)s and owner_id > %(after)s
       and exists (select from enough where owner_id = m.owner_id offset 0))
    union
    (select owner_id from waiting_sellers w
     where (select count(*) from matured) = %(many)s and owner_id > %(after)s
       and (currency, tenant_id) = (%(currency)s, %(tenant)s) and (mature_time <= now()) is true
       and exists (select from enough where owner_id = w.owner_id offset 0)
     order by owner_id limit %(limit)s)
    order by owner_id limit %(limit)s
) w, figures(%(tenant)s, w.owner_id, %(currency)s) f (document)

-- name: allowances
select json_agg(document order by owner_id, currency) from (
    select * from allowance_documents
    where scope = %(scope)s and tenant_id = %(tenant)s and expire_time > now()
      and (owner_id, currency) > (%(after_owner)s, %(after_currency)s)
      and owner_id <= %(last_owner)s
    order by owner_id, currency limit %(limit)s::integer
) page

-- name: allowances_of_owner
select json_agg(document order by scope collate "C", currency collate "C") from (
    select k.*, a.document from (
        select * from allowances_of(%(tenant)s::integer, %(owner_id)s)
        where (scope, currency) > (%(after_scope)s collate "C", %(after_currency)s collate "C")
        order by scope collate "C", currency collate "C" offset 0
    ) k, lateral (
        select document from allowance_documents
        where (scope, owner_id, currency, tenant_id) = (k.scope, %(owner_id)s, k.currency, %(tenant)s)
          and expire_time > now() offset 0
    ) a
    order by scope collate "C", currency collate "C" limit %(limit)s::integer
) page
