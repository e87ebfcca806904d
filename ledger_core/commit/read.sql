-- What a commit reads once it holds its locks. A query that is named for a field of Needs gives one
-- JSON array, and the reader joins those that it needs into a single statement.
--
-- A plan made while a table is tiny is kept as it grows, and would turn a plain join around to scan
-- the table. LATERAL with OFFSET 0 leaves the planner nothing but one index probe a key.

-- name: take_locks
select take_locks(
    %(tenant)s::integer, %(shards)s::integer[], %(scopes)s::text[], %(owners)s::text[],
    %(skip_busy)s::boolean)

-- name: claims
-- Each claimed line, with the first and the latest of the lines that follow it.
select json_agg(json_build_array(
    replace(c.key::text, '-', ''), line_document(c.line_id), follow_up_documents(c.line_id)))
from claims c where c.key = any (%(key)s::uuid[])

-- name: any_claimed
select exists (select from claims where key = any (%(key)s::uuid[]))

-- name: claimed_postings
select json_agg(found)
from postings(array(select id from transactions where key = any (%(key)s::uuid[]))) found
where found is not null

-- name: wallets
select json_agg(b.document)
from unnest(%(owner_id)s::text[], %(currency)s::text[]) w (owner_id, currency), lateral (
    select json_build_array(owner_id, currency, available, held, earned, debt) as document
    from balances where (owner_id, currency, tenant_id) = (w.owner_id, w.currency, %(tenant)s)
    offset 0
) b

-- name: allowances
select json_agg(a.document)
from unnest(%(scope)s::text[], %(owner_id)s::text[], %(currency)s::text[])
    w (scope, owner_id, currency), lateral (
    select document from allowance_documents
    where (scope, owner_id, currency, tenant_id) = (w.scope, w.owner_id, w.currency, %(tenant)s)
    offset 0
) a

-- name: allowances_of
-- An empty owner stands for every owner.
select json_agg(document)
from unnest(%(scope)s::text[], %(owner_id)s::text[]) w (scope, owner_id), lateral (
    select document from allowance_documents a
    where a.scope = w.scope and a.owner_id = w.owner_id and a.tenant_id = %(tenant)s
    union all
    select document from allowance_documents a
    where a.scope = w.scope and w.owner_id = '' and a.tenant_id = %(tenant)s
) found

-- name: dead_grants
select json_agg(json_build_array(w.scope, w.owner_id, w.grant_id, d.currency))
from unnest(%(scope)s::text[], %(owner_id)s::text[], %(grant_id)s::text[])
    w (scope, owner_id, grant_id), lateral (
    select currency from dead_grants
    where (scope, owner_id, grant_id, tenant_id) = (w.scope, w.owner_id, w.grant_id, %(tenant)s)
    offset 0
) d

-- name: latest_sessions
select json_agg(s.document) from unnest(%(scope)s::text[]) w (scope), lateral (
    select document from session_documents
    where scope = w.scope and tenant_id = %(tenant)s order by epoch desc limit 1
) s

-- name: sessions
select json_agg(document) from session_documents where id = any (%(id)s::bigint[])

-- name: accruals
select json_agg(a.document)
from (
    select unnest(%(block)s::bigint[]), moment(unnest(%(time)s::bigint[])),
        unnest(%(seller_id)s::text[]), unnest(%(currency)s::text[])
    offset 0
) w (block, time, seller_id, currency), lateral (
    select document from accrual_documents
    where (block, time, seller_id, currency) = (w.block, w.time, w.seller_id, w.currency) offset 0
) a

-- name: maturities
-- When a seller's share of a sale stops waiting. The source is the sale's transaction or session;
-- the answer is keyed by what credited the share: that source, or the drain.
select json_agg(json_build_array(c.source_id, e.owner_id, e.currency, micros(e.mature_time)))
from unnest(%(source_id)s::bigint[], %(seller_id)s::text[]) w (source_id, seller_id), lateral (
    select w.source_id, w.source_id as transaction_id
    union all
    select w.source_id, id from transactions where session_id = w.source_id
    union all
    select drain_id, drain_id from share_of(w.source_id, w.seller_id)
) c, lateral (
    select * from entries where transaction_id = c.transaction_id offset 0
) e
where e.owner_id = w.seller_id and e.mature_time is not null

-- name: waiting
select json_agg(json_build_array(w.owner_id, w.currency, (
    select coalesce(sum(amount_micros), 0) from entries e
    where (e.owner_id, e.currency, e.tenant_id) = (w.owner_id, w.currency, %(tenant)s)
      and e.mature_time > moment(current_setting('fleetledger.now')::bigint))))
from unnest(%(owner_id)s::text[], %(currency)s::text[]) w (owner_id, currency)

-- name: subscriptions
select json_agg(document) from subscription_documents where key = any (%(key)s::uuid[])
