-- Running totals are the sums of their entries and lines.

-- name: running_totals
with minutes as (
    select shard_of(e.transaction_id) as shard_id, e.currency, e.kind::text collate "C" as kind,
        date_bin('1 minute', t.time, timestamptz 'epoch') as minute,
        min(t.id) as first_id, max(t.id) as last_id, sum(e.amount_micros) as amount
    from unarchived_entries e join transactions t on t.id = e.transaction_id
    where e.transaction_id > %(after)s::bigint and e.transaction_id <= %(last)s::bigint
      and t.id > %(after)s and t.id <= %(last)s
    group by 1, 2, e.kind, 4
    union all
    select shard_of(first_line_id), currency, 'lines', date_bin('1 minute', time, timestamptz 'epoch'),
        min(first_line_id), max(last_line_id), sum(amount_micros)
    from unarchived_tallies
    where first_line_id > %(after)s and first_line_id <= %(last)s group by 1, 2, 4
)
select tenant_of_shard(shard_id),
    format('total of %s in %s on shard %s at %s', kind, currency, number_of_shard(shard_id), minute),
    case when t.tenant_id is null then 'is missing' else 'differs from its history' end
from (
    -- A minute that began before the cut has lost its first rows.
    select t.*, first_id <= cut_id as spans_cut from totals t left join archive_heads h using (shard_id),
        lateral (select case kind when 'lines' then last_line_id else last_transaction_id end) c (cut_id)
    where (last_id <= cut_id) is not true
) t full join (
    select minutes.*, coalesce(o.amount, 0)
        + sum(minutes.amount) over (partition by shard_id, currency, kind order by minute) as running
    from minutes left join opening_totals o using (shard_id, currency, kind)
) m using (shard_id, currency, kind, minute)
where (t.tenant_id, case when spans_cut then m.first_id else t.first_id end, t.last_id, t.amount_micros)
    is distinct from (tenant_of_shard(shard_id), m.first_id, m.last_id, m.running)
limit %(most)s::integer
