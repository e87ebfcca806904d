-- No row is left without the row that it belongs to.

-- name: stray_rows
select tenant_id, 'session ' || session_id, 'is missing, but rows refer to it'
from (
    select tenant_id, session_id from segments
    where first_line_id > %(after)s::bigint and first_line_id <= %(last)s::bigint
      and session_id is not null
    union
    select tenant_id, session_id from transactions
    where id > %(after)s and id <= %(last)s and session_id is not null
) r
where not exists (select from sessions s where s.id = r.session_id and s.tenant_id = r.tenant_id)
union all
select tenant_id, 'transaction ' || transaction_id, 'is missing, but has entries' from entries e
where transaction_id > %(after)s and transaction_id <= %(last)s and not exists (
    select from transactions t where t.id = e.transaction_id and t.tenant_id = e.tenant_id)
union all
select tenant_id, 'accrual of transaction ' || transaction_id, 'has no sale' from shares a
where transaction_id is not null and not exists (
    select from transactions t where t.id = a.transaction_id and block_of(t.id) = a.block)
  -- A row stays for as long as any of its sales does.
  and not exists (
    select from archive_heads where shard_id = shard_of(a.transaction_id)
      and a.transaction_id <= last_transaction_id and (a.drain_id is not null or a.parked_micros = 0))
union all
select tenant_id, format('accrual of %L', seller_id), 'does not have one amount for each sale'
from accruals where not is_paired(transaction_ids, amounts)
union all
select tenant_id, 'transaction ' || id, 'is filed under another tenant' from transactions
where id > %(after)s and id <= %(last)s and tenant_id <> tenant_of(id)
limit %(most)s::integer

-- name: parents
-- Foreign keys are triggers too. Owners and scopes are what commits lock.
select tenant_id, 'currency ' || currency, 'is missing, but has history'
from (select distinct tenant_id, currency from totals) t
where not exists (select from currencies c where c.tenant_id = t.tenant_id and c.code = t.currency)
union all
(select tenant_id, format('owner %L', owner_id), 'is missing, but has a balance' from (
    select tenant_id, owner_id from balances except select tenant_id, owner_id from owners) o)
union all
(select tenant_id, format('scope %L', scope), 'is missing, but has a session' from (
    select tenant_id, scope from sessions except select tenant_id, scope from scopes) s)
limit %(most)s::integer
