-- What is held about one owner. Each walk gives a page of (time, transaction id), oldest first.

-- name: actions
select json_agg(json_build_array(micros(time), transaction_id) order by time, transaction_id) from (
    select time, transaction_id from action_index
    where (owner_id, tenant_id) = (%(owner_id)s, %(tenant)s)
      and (time, transaction_id) > (moment(%(time)s::bigint), %(id)s::bigint)
    order by time, transaction_id limit %(limit)s::integer
) page

-- name: item_commits
-- A row for each commit, with its changes that have no line, or with a zero if there are none.
select json_agg(json_build_array(micros(time), coalesce(w.id, 0)) order by time, w.id) from (
    select time, transaction_ids from item_history
    where (owner_id, tenant_id) = (%(owner_id)s, %(tenant)s) and time > moment(%(time)s::bigint)
    order by time limit %(limit)s::integer
) page left join unnest(transaction_ids) w (id) on true

-- name: earnings
select json_agg(json_build_array(micros(time), transaction_id) order by time, transaction_id) from (
    select time, transaction_id from entries
    where (owner_id, currency, tenant_id) = (%(owner_id)s, %(currency)s, %(tenant)s)
      and time is not null and (time, transaction_id) > (moment(%(time)s::bigint), %(id)s::bigint)
    group by time, transaction_id order by time, transaction_id limit %(limit)s::integer
) page

-- name: payouts_among
select json_agg(t.id) from unnest(%(ids)s::bigint[]) w (id),
    lateral (select id, kind from transactions where id = w.id offset 0) t
where t.kind in ('payout', 'payout_reversal')

-- name: noted_among
select json_agg(t.id) from unnest(%(ids)s::bigint[]) w (id),
    lateral (select id, time, note from transactions where id = w.id offset 0) t
where t.note is not null and t.time <= moment(%(until)s::bigint)

-- name: erase
select erase_texts(%(owner_id)s, %(line_ids)s::bigint[], %(transaction_ids)s::bigint[])

-- name: standing
select json_build_array(coalesce(o.frozen, false), coalesce(o.note, ''), (
    select micros(time) from erasures where (owner_id, tenant_id) = (%(owner_id)s, %(tenant)s)),
    micros(cuts.end_time), cuts.count)
from (select max(end_time) as end_time, count(*) from archive_cuts where tenant_id = %(tenant)s) cuts
left join owners o on (o.owner_id, o.tenant_id) = (%(owner_id)s, %(tenant)s)
