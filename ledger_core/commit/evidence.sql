-- Stored rows together with all that their hashes cover. Each query is the whole of its evidence,
-- so it sees one snapshot even in a co-writer's READ COMMITTED transaction. None names a tenant.

-- name: claims
with claimed as materialized (
    select key, line_id from claims where key = any (%(keys)s::uuid[])
),
-- Each claimed line, and the first and the latest of its follow-ups. A missing one is all nulls.
found as materialized (
    select c.key, c.line_id as origin_id, wanted.step, l.*
    from claimed c cross join lateral (
        select 0 as step, c.line_id
        union all
        select step, line_id from follow_ups
        where origin_id = c.line_id and step = any (array[1, (
            select step from follow_ups where origin_id = c.line_id order by step desc limit 1)])
        offset 0
    ) wanted left join lateral (
        select tenant_id, time, segment_id, transaction_id, body, document
        from lines_between(wanted.line_id, wanted.line_id) limit 1
    ) l on true
),
checked as (
    select key, origin_id, step, document, segment_id,
        -- A share is pending though a drain credited it, or names a drain that did not.
        transaction_id is not null and exists (
            select from line_fields(f.body) sale, line_parts(sale.parts) part,
                lateral (select * from share_of(f.transaction_id, part.seller_id) offset 0) s
            where sale.kind in ('sale', 'capture') and s.parked_micros > 0 and case
                when s.drain_id is not null then not exists (
                    select from transactions t,
                        lateral (select * from entries where transaction_id = t.id offset 0) e
                    where t.id = s.drain_id and t.kind = 'drain' and e.owner_id = part.seller_id
                      and f.transaction_id::text = any (drained_sales(t.memo)))
                else was_drained(
                    f.tenant_id, part.seller_id, s.currency, f.time, array[f.transaction_id])
                end
        ) as is_misdrained
    from found f
)
select json_build_array(
    json_agg(json_build_array(replace(key::text, '-', ''), origin_id, evidence, is_archived)),
    postings(array(select transaction_id from found where transaction_id is not null)),
    -- A recorded line is hashed by its segment, together with its session and the hash before.
    (select json_object_agg(g.first_line_id, json_build_array(s.document, g.document, g.bodies,
        coalesce((
            -- Mostly the shard's previous segment, which saves searching its commit's others.
            select encode(hash, 'hex') from (
                select * from segments where first_line_id < g.first_line_id
                order by first_line_id desc limit 1) p
            where session_id = s.id and first_number + item_count = g.first_number
        ), (
            select encode(hash, 'hex') from segments
            where session_id = s.id and time <= g.time and first_number + item_count = g.first_number
            order by time desc limit 1), repeat('0', 64))))
     from (select distinct segment_id from found where transaction_id is null) f,
        lateral (select * from segment_documents where first_line_id = f.segment_id offset 0) g,
        lateral (select * from session_documents where id = g.session_id offset 0) s))
from (
    select key, origin_id, json_build_array(
        json_agg(json_build_array(document, segment_id) order by step),
        -- A deleted follow-up leaves its transaction behind.
        (select count(*) from transactions t where t.origin_id = c.origin_id),
        bool_or(is_misdrained)) as evidence,
        case when bool_or(step = 0 and document is null) then is_archived_line(origin_id)
            else false end as is_archived
    from checked c group by key, origin_id
) each_claim
having count(*) > 0

-- name: posting
select postings(array(select id from transactions where key = any (%(keys)s::uuid[])))

-- name: journals
-- A row for each session, and one for each of its segments or, if it is settled, its nets in their
-- place. A segment's bodies stand beside its document, which saves escaping them.
select part.* from session_documents s, lateral (
    select json_build_array(s.document, '[]'::json, array(
        select id from transactions
        where s.state = 'settled' and session_id = s.id order by time, id)), null
    union all
    select document, bodies from segment_documents where s.state <> 'settled' and session_id = s.id
) part
where id = any (%(ids)s::bigint[])
