-- name: item_changes
-- A page's worth, and the rest of the last commit, since only a memo says where it stands in that.
select json_agg(json_build_array(time, line, transaction_id, kind, memo, note)) from (
    select micros(h.time) as time, c.* from (
        select * from item_history
        where (owner_id, tenant_id) = (%(owner_id)s, %(tenant)s)
          and time between moment(%(start)s) and moment(%(time)s)
        order by time desc
    ) h, lateral (
        select line_document(id) as line, null::bigint as transaction_id, null as kind,
            null as memo, null as note
        from unnest(h.line_ids) l (id)
        union all
        select null, t.id, t.kind::text, t.memo, t.note from unnest(h.transaction_ids) w (id),
            lateral (select * from transactions where id = w.id offset 0) t
    ) c
    order by h.time desc
    -- The commit that the last page ended in may have nothing left to give.
    fetch first (%(limit)s::integer + coalesce((
        select cardinality(line_ids) + cardinality(transaction_ids) from item_history
        where (owner_id, tenant_id, time) = (%(owner_id)s, %(tenant)s, moment(%(time)s))), 0))
    rows with ties
) page

-- name: spending_limit
select json_build_array(micros(now()), (
    select spending_limit from balances
    where (owner_id, currency, tenant_id) = (%(owner_id)s, %(currency)s, %(tenant)s)))
