-- What verify checks over whole tables. Each query gives findings: a tenant, a place and a problem.
--
-- Row-level security narrows them to one tenant, if one is set, and the range of ids lets that use
-- an index. They compare by FULL JOIN or GROUP BY, which no statistics can turn into a nested loop.
-- Bodies and memos may be corrupt, so they are matched as text and never cast.

-- name: shard_heads
with stored as (
    select id >> 39 as id, 'transaction' as noun, count(*), max(id) as last_id, max(time) as time
    from transactions where id > %(after)s::bigint and id <= %(last)s::bigint group by 1
    union all
    -- Gaps between lines are found page by page.
    select s.id, 'line', l.id - (s.id << 39), l.id, s.time from (
        select first_line_id >> 39 as id, max(first_line_id) as last_segment_id, max(time) as time
        from segments where first_line_id > %(after)s and first_line_id <= %(last)s group by 1
    ) s, lateral (select max(id) as id from line_documents where segment_id = s.last_segment_id) l
    union all
    select id >> 39, 'session', count(*), max(id), null
    from sessions where id > %(after)s and id <= %(last)s group by 1
),
heads as (
    select s.id, h.* from shards s, lateral (values
        ('transaction', s.id::bigint << 39, s.last_transaction_id),
        ('line', s.id::bigint << 39, s.last_line_id),
        ('session', (s.id::bigint << 39) + (1::bigint << 38), s.last_session_id)
    ) h (noun, base_id, last_id)
),
problems as (
    select id, format('its head ends at %s %s, but it has %s of them, up to %s',
        noun, coalesce(h.last_id::text, 'none'), coalesce(s.count, 0),
        coalesce(s.last_id::text, 'none')) as problem
    from heads h full join stored s using (id, noun)
    where (h.last_id, h.last_id::numeric - h.base_id)
        is distinct from (coalesce(s.last_id, h.base_id), coalesce(s.count, 0))
    union all
    select id, 'its last_time is not the time of its last write' from (
        select id, last_time as claimed, null::timestamptz as time from shards
        union all
        select id, null, time from stored
    ) times
    group by id having max(claimed) <> coalesce(max(time), 'epoch')
    union all
    select id, 'its head is not the hash of its last transaction' from shards s
    where head_hash <> coalesce(
        (select hash from transactions where id = s.last_transaction_id),
        decode(repeat('00', 32), 'hex'))
    union all
    select (tenant_id << 8) + shard, 'is missing'
    from tenants t, generate_series(0, least(shard_count, 128) - 1) shard
    where not exists (select from shards where id = (t.tenant_id << 8) + shard)
    union all
    select id, 'belongs to no tenant' from shards s
    where tenant_id <> id >> 8 or not exists (select from tenants where tenant_id = s.tenant_id)
)
select id >> 8, 'shard ' || (id & 255), problem from problems order by id limit %(most)s::integer

-- name: stray_rows
select tenant_id, 'line ' || first_line_id, 'no transaction or session covers it' from segments s
where first_line_id > %(after)s::bigint and first_line_id <= %(last)s::bigint and session_id is null
  and cardinality(string_to_array(bodies, e'\n')) is distinct from (
    select sum(line_count) from transactions t
    where t.id >= s.first_number and t.id <= s.first_number + s.item_count - 1
      and t.tenant_id = s.tenant_id and t.first_line_id = s.first_line_id + (t.id - s.first_number))
union all
select tenant_id, 'session ' || session_id, 'is missing, but rows refer to it'
from (
    select tenant_id, session_id from segments
    where first_line_id > %(after)s and first_line_id <= %(last)s and session_id is not null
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
    select from transactions t where t.id = a.transaction_id and t.id >> 10 = a.block)
union all
select tenant_id, format('accrual of %L', seller_id), 'does not have one amount for each sale'
from accruals where not is_paired(transaction_ids, amounts)
union all
select tenant_id, 'transaction ' || id, 'is filed under another tenant' from transactions
where id > %(after)s and id <= %(last)s and tenant_id <> id >> 47
limit %(most)s::integer

-- name: balances
-- One commit may credit earnings and take them back, so `has_earned` has only bounds.
select tenant_id, format('balance of %L in %s', owner_id, currency), case
    when not bool_or(is_stored) then 'is missing'
    else 'differs from its history in ' || concat_ws(', ',
        case when sum(available) <> 0 then 'available' end,
        case when sum(posted) <> 0 then 'posted' end, case when sum(held) <> 0 then 'held' end,
        case when sum(earned) <> 0 then 'earned' end, case when sum(debt) <> 0 then 'debt' end,
        case when bool_or(is_stored and credited) <> bool_or(credited and not is_stored)
            then 'has_earned' end)
    end
from (
    select tenant_id, owner_id, currency, true, -available, -posted, -held, -earned, -debt, has_earned
    from balances
    union all
    select tenant_id, owner_id, currency, false, sum(amount_micros), 0, 0, 0, 0, false
    from tallies where first_line_id > %(after)s::bigint and first_line_id <= %(last)s::bigint
    group by 1, 2, 3
    union all
    select tenant_id, owner_id, currency, false, 0,
        coalesce(sum(amount_micros) filter (where kind = 'wallet'), 0),
        coalesce(sum(amount_micros) filter (where kind = 'held'), 0),
        coalesce(sum(amount_micros) filter (where kind = 'earned'), 0),
        coalesce(-sum(amount_micros) filter (where kind = 'receivable'), 0),
        bool_or(kind = 'earned' and amount_micros > 0)
    from entries
    where transaction_id > %(after)s and transaction_id <= %(last)s and owner_id is not null
    group by 1, 2, 3
) figures (tenant_id, owner_id, currency, is_stored, available, posted, held, earned, debt, credited)
group by tenant_id, owner_id, currency
having not bool_or(is_stored)
    or (sum(available), sum(posted), sum(held), sum(earned), sum(debt)) <> (0, 0, 0, 0, 0)
    or (bool_or(is_stored and credited) and not bool_or(credited and not is_stored))
    -- The stored figures are negated, so this is a balance that has earnings.
    or bool_or(is_stored and earned < 0 and not credited)
limit %(most)s::integer

-- name: running_totals
with minutes as (
    select (e.transaction_id >> 39) as shard_id, e.currency, e.kind::text collate "C" as kind,
        date_bin('1 minute', t.time, timestamptz 'epoch') as minute,
        min(t.id) as first_id, max(t.id) as last_id, sum(e.amount_micros) as amount
    from entries e join transactions t on t.id = e.transaction_id
    where e.transaction_id > %(after)s::bigint and e.transaction_id <= %(last)s::bigint
      and t.id > %(after)s and t.id <= %(last)s
    group by 1, 2, e.kind, 4
    union all
    select first_line_id >> 39, currency, 'lines', date_bin('1 minute', time, timestamptz 'epoch'),
        min(first_line_id), max(last_line_id), sum(amount_micros)
    from tallies where first_line_id > %(after)s and first_line_id <= %(last)s group by 1, 2, 4
)
select shard_id >> 8,
    format('total of %s in %s on shard %s at %s', kind, currency, shard_id & 255, minute),
    case when t.tenant_id is null then 'is missing' else 'differs from its history' end
from totals t full join (
    select *, sum(amount) over (partition by shard_id, currency, kind order by minute) as running
    from minutes
) m using (shard_id, currency, kind, minute)
where (t.tenant_id, t.first_id, t.last_id, t.amount_micros)
    is distinct from (shard_id >> 8, m.first_id, m.last_id, m.running)
limit %(most)s::integer

-- name: drains
with drains as (
    select id, tenant_id, memo from transactions
    where id > %(after)s::bigint and id <= %(last)s::bigint and kind = 'drain'
),
drained as (
    select * from shares
    where block between %(after)s >> 10 and %(last)s >> 10 and transaction_id > %(after)s
      and drain_id is not null and parked_micros > 0
)
select tenant_id, 'accrual of transaction ' || sale_id,
    format('its drain_id and the memo of transaction %s disagree', drain_id)
from (
    select tenant_id, drain_id, transaction_id::text, 1 from drained
    union all
    select tenant_id, id, unnest(drained_sales(memo)), -1 from drains
) sides (tenant_id, drain_id, sale_id, side)
group by tenant_id, drain_id, sale_id having sum(side) <> 0
union all
select tenant_id, 'transaction ' || drain_id,
    format('credits %L with other than the accruals that name it as their drain', seller_id)
from (
    select tenant_id, drain_id, seller_id, currency, parked_micros::numeric from drained
    union all
    select d.tenant_id, d.id, e.owner_id, e.currency, -e.amount_micros::numeric
    from drains d, lateral (select * from entries where transaction_id = d.id offset 0) e
    where e.owner_id is not null
) sides (tenant_id, drain_id, seller_id, currency, amount)
group by tenant_id, drain_id, seller_id, currency having sum(amount) <> 0
limit %(most)s::integer

-- name: epochs
select tenant_id, 'session ' || id, 'is out of turn among the sessions of its scope'
from (
    select *, lag(epoch, 1, 0::bigint) over turns as previous, lead(id) over turns as next_id
    from sessions where id > %(after)s::bigint and id <= %(last)s::bigint
    window turns as (partition by tenant_id, scope order by epoch)
) s
where epoch::numeric - previous <> 1 or (state = 'open' and next_id is not null)
limit %(most)s::integer

-- name: hold_queue
select coalesce(h.tenant_id, q.tenant_id), 'hold of line ' || line_id, case
    when q.tenant_id is null then 'is open, but is not queued to expire'
    when h.tenant_id is null then 'is queued to expire, but is not open'
    else 'is queued for another time or tenant than its own' end
from holds q full join (
    select t.tenant_id, t.first_line_id as line_id,
        substring(line_body(t.first_line_id) from '"end_time":(\d+)') as end_time
    from transactions t
    where t.id > %(after)s::bigint and t.id <= %(last)s::bigint and t.kind = 'hold'
      and not exists (select from follow_ups where origin_id = t.first_line_id offset 0)
) h using (line_id)
where (q.tenant_id, case when isfinite(q.expire_time) then micros(q.expire_time)::text end)
    is distinct from (h.tenant_id, h.end_time)
limit %(most)s::integer

-- name: subscriptions
-- The charges of one subscription share a buyer and an order id: a body's second and fifth values.
with charges as (
    select id, tenant_id,
        regexp_match(body, '^\["sale","((?:[^"\\]|\\.)*)","[^"]*",-\d+,"((?:[^"\\]|\\.)*)"') as names,
        coalesce(substring(body from '"renewal":(\d{1,10})')::bigint, 0) as renewal,
        substring(body from '"end_time":(\d{1,18})')::bigint as end_time
    from line_documents
    where segment_id > %(after)s::bigint and segment_id <= %(last)s::bigint and session_id is null
      and strpos(bodies, '"period":') > 0 and starts_with(body, '["sale"') and body ~ '"period":\d'
)
select coalesce(c.tenant_id, s.tenant_id), 'subscription of line ' || line_id, case
    when s.key is null then 'is missing'
    when c.tenant_id is null then 'has no first charge'
    else 'differs from its charges' end
from subscriptions s full join (
    select tenant_id, min(id) filter (where renewal = 0) as line_id,
        max(renewal) as renewal_count, max(end_time) as end_time
    from charges group by tenant_id, names
) c using (line_id)
where (s.tenant_id, (select line_id from claims where key = s.key), s.renewal_count,
        case when isfinite(s.paid_until_time) then micros(s.paid_until_time) end)
    is distinct from (c.tenant_id, c.line_id, c.renewal_count, c.end_time)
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
