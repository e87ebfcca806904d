-- What was still live at a cut has kept its rows.

-- name: cut_hashes
select tenant_id, 'transaction ' || last_transaction_id, 'does not have the hash that the cut has'
from archive_heads h
where count_of(last_transaction_id) > 0 and hash is distinct from coalesce(
    (select hash from transactions where id = h.last_transaction_id),
    (select hash from archived_hashes where id = h.last_transaction_id))
limit %(most)s::integer

-- name: live_rows
select tenant_id, 'line ' || line_id, 'is missing, but its hold or subscription needs it' from (
    select tenant_id, line_id from holds union all select tenant_id, line_id from subscriptions
) live
where line_id <= (select last_line_id from archive_heads where shard_id = shard_of(line_id))
  and line_body(line_id) is null
union all
select tenant_id, 'session ' || (key::json ->> 0), 'is missing, but was unsettled at the cut'
from archive_openings o
where name = 'session' and not exists (
    select from sessions s where id = (o.key::json ->> 0)::bigint
      and coalesce(settle_time >= archived_before(s.tenant_id), true) offset 0)
limit %(most)s::integer

-- name: kept_follow_ups
-- Later ones are compared with their lines.
select tenant_id, 'line ' || line_id, 'its row in follow_ups is missing, or is not its own' from (
    select t.tenant_id, origin_id, first_line_id, 1 from transactions t join archive_heads
        on shard_id = shard_of(id) and id <= last_transaction_id
    where origin_id is not null
    union all
    select f.tenant_id, origin_id, line_id, -1 from follow_ups f join archive_heads
        on shard_id = shard_of(line_id) and line_id <= last_line_id
) sides (tenant_id, origin_id, line_id, side)
group by tenant_id, origin_id, line_id having sum(side) <> 0
limit %(most)s::integer

-- name: opening_totals
-- A running total stood at its opening figure, unless the cut falls within one of its minutes.
select tenant_of_shard(shard_id),
    format('total of %s in %s on shard %s', kind, currency, number_of_shard(shard_id)),
    'differs from its opening figure'
from (
    select shard_id, currency, kind, bool_or(last_id > cut_id) as spans_cut,
        (array_agg(amount_micros order by minute desc))[1] as amount
    from (
        select t.*, case kind when 'lines' then last_line_id else last_transaction_id end as cut_id
        from totals t join archive_heads using (shard_id)
    ) t
    where first_id <= cut_id group by 1, 2, 3
) stored full join opening_totals o using (shard_id, currency, kind)
where spans_cut is not true and stored.amount is distinct from o.amount
limit %(most)s::integer
