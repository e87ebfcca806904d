-- A seller's statement.

-- name: parked
select json_agg(json_build_array(line_document(t.first_line_id), parked_micros)
    order by p.time desc, p.transaction_id desc)
from (
    select transaction_id, time, parked_micros from (
        -- Each row has a share to list, except perhaps the one that the last page ended in.
        select * from undrained
        where (tenant_id, seller_id, currency) = (%(tenant)s, %(owner_id)s, %(currency)s)
          and (time, block) <= ((select moment(%(time)s)), (select block_of(%(id)s::bigint)))
        order by time desc, block desc limit %(limit)s::integer + 1
    ) a, unnest(transaction_ids, amounts) s (transaction_id, parked_micros)
    where parked_micros > 0 and (micros(time), transaction_id) < (%(time)s::bigint, %(id)s)
    order by time desc, transaction_id desc limit %(limit)s
) p
join transactions t on t.id = p.transaction_id

-- name: postings
-- What each posting gave the seller, from a (time, id) backwards.
select json_agg(json_build_array(
    t.id, micros(t.time), t.kind, t.session_id, t.memo, line_document(t.first_line_id), p.amount)
    order by t.time desc, t.id desc)
from (
    select transaction_id, sum(amount_micros) as amount from entries
    where (owner_id, currency, tenant_id) = (%(owner_id)s, %(currency)s, %(tenant)s)
      and time >= moment(%(start)s) and (time, transaction_id) <= (moment(%(time)s), %(id)s::bigint)
    group by time, transaction_id order by time desc, transaction_id desc limit %(limit)s::integer
) p
join transactions t on t.id = p.transaction_id

-- name: drained
-- The shares of these sales. Sales of one commit and block have their shares in one row
-- and their lines side by side, so each such group is looked up once.
with sales as (
    select block_of(t.id) as block, t.time, array_agg(t.id) as ids,
        min(t.first_line_id) as first_id, max(t.first_line_id) as last_id
    from transactions t where t.id = any (%(ids)s::bigint[]) group by 1, 2
)
select json_agg(json_build_array(l.document, a.amounts[array_position(a.transaction_ids, l.number)]))
from sales s, lateral (
    select transaction_ids, amounts from accruals
    where (block, time, seller_id, currency) = (s.block, s.time, %(owner_id)s, %(currency)s) offset 0
) a, lateral (
    select number, document from lines_between(s.first_id, s.last_id)
    where may_name(bodies, %(owner_id)s) and transaction_id = any (s.ids) offset 0
) l

-- name: mentioning
-- The sales that may have a share for the seller, of as many whole sessions as reach the limit.
select json_agg(document order by place, number desc) from (
    select w.place, l.* from unnest(%(session_ids)s::bigint[]) with ordinality w (id, place), lateral (
        select number, document from line_documents
        where session_id = w.id and may_name(bodies, %(owner_id)s) and may_name(body, %(owner_id)s)
        offset 0
    ) l
    order by w.place fetch first (%(limit)s::integer) rows with ties
) sales
