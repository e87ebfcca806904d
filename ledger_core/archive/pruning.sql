-- For pruning.py. These run as the schema's owner, who may ignore row-level security, so each keeps
-- to one tenant by itself: by one shard's ids, or by name.

-- name: allow_pruning
select set_config('fleetledger.removing', 'on', true), set_config('fleetledger.pruning', 'on', true)

-- name: allow_scans
select set_config('enable_seqscan', 'on', true), set_config('enable_bitmapscan', 'on', true),
    set_config('enable_hashjoin', 'on', true), set_config('enable_mergejoin', 'on', true)

-- name: sessions
-- Those that still have their journal: each one's id, when it settled, and whether it is live.
select json_agg(json_build_array(id, micros(settle_time), case
    when settle_time is null or settle_time >= moment(%(horizon)s::bigint) then true
    else exists (
        select from (
            select first_line_id as first_id, first_line_id + item_count - 1 as last_id
            from segments where session_id = s.id offset 0
        ) g, lateral (
            select line_id from follow_ups where origin_id between first_id and last_id offset 0
        ) f
        where not is_archived_line(f.line_id)
    ) or exists (
        select from (select id from transactions where session_id = s.id offset 0) t,
            lateral (select mature_time from entries where transaction_id = t.id offset 0) e
        where e.mature_time >= moment(%(horizon)s))
    end))
from sessions s
where id > %(after_session)s::bigint and id <= %(last_session)s::bigint
  and exists (select from segments where session_id = s.id offset 0)

-- name: nets
select json_agg(id) from transactions where session_id = any (%(ids)s::bigint[])

-- name: remove_sessions
-- A scope keeps the row of its last session before the cut, since the next epoch follows from it.
with journals as (delete from segments where session_id = any (%(ids)s::bigint[])),
sums as (delete from tallies where session_id = any (%(ids)s))
delete from sessions where id = any (array(
    select id from (
        select scope, max(epoch) as epoch from sessions where id = any (%(ids)s) group by scope
    ) w, lateral (
        select * from sessions
        where (scope, tenant_id) = (w.scope, %(tenant)s::integer) and epoch <= w.epoch offset 0
    ) s
    where (id = any (%(ids)s) or not exists (select from segments where session_id = s.id offset 0))
      and moment(%(horizon)s::bigint) > (
        select open_time from sessions
        where (scope, tenant_id) = (s.scope, s.tenant_id) and epoch > s.epoch order by epoch limit 1)))

-- name: first_lines
select json_build_array(json_agg(id), json_agg(coalesce(first_line_id, 0))) from transactions
where id > %(after)s::bigint and id <= %(last)s::bigint and kind::text = any (%(kinds)s::text[])
  and origin_id is null

-- name: follow_ups
select json_build_array(json_agg(id), json_agg(first_line_id)) from transactions
where id > %(after)s::bigint and id <= %(last)s::bigint and kind::text = any (%(kinds)s::text[])
  and origin_id is not null

-- name: live
-- The transactions, and then the lines. It is one statement, so that a hold which is captured
-- meanwhile is seen either as open or as followed.
with follows as materialized (
    select origin_id, line_id, step from follow_ups
    where origin_id > %(after_line)s::bigint and origin_id <= %(last_line)s::bigint
)
select json_build_array(
    array(
        select unnest(transaction_ids) from live_accruals
        where block between block_of(%(after)s::bigint) and block_of(%(last)s::bigint)
        union all
        select transaction_id from entries
        where transaction_id > %(after)s and transaction_id <= %(last)s
          and mature_time >= moment(%(horizon)s::bigint)),
    array(
        select line_id from holds where line_id > %(after_line)s and line_id <= %(last_line)s
        union all
        select origin_id from follows where not is_archived_line(line_id)
        union all
        -- A hold whose capture parked shares. The drain needs the refunds, which go with the hold.
        select f.origin_id from follows f, lateral (
            select id, time, block_of(id) as block from transactions
            where origin_id = f.origin_id and kind = 'capture' offset 0
        ) t
        where f.step = 1 and exists (
            select from live_accruals
            where (block, time) = (t.block, t.time) and t.id = any (transaction_ids) offset 0)))

-- name: with_periods
select json_agg(document) from line_documents
where segment_id > %(after_line)s::bigint and segment_id <= %(last_line)s::bigint
  and session_id is null and may_have_period(bodies) and may_have_period(body)

-- name: latest_charges
-- A subscription that was cancelled can be resumed until it is due.
select json_agg(w.line_id)
from unnest(%(line_ids)s::bigint[], %(keys)s::uuid[], %(counts)s::integer[]) w (line_id, key, count),
    lateral (select * from subscriptions where key = w.key offset 0) s
where s.renewal_count <= w.count and (s.state = 'active' or s.due_time >= moment(%(horizon)s::bigint))

-- name: with_origin
select json_agg(id) from (
    select id, origin_id from transactions where id = any (%(ids)s::bigint[]) offset 0
) t
where exists (
    select from lines_between(t.origin_id, t.origin_id) l
    where l.session_id is not null
      or exists (select from transactions where id = l.number offset 0)
    offset 0)

-- name: with_sales
select json_agg(id) from (
    select id, drained_sales(memo)::bigint[] as sale_ids from transactions
    where id = any (%(ids)s::bigint[]) offset 0
) t
where exists (select from transactions where id = any (t.sale_ids) offset 0)

-- name: remove_transactions
-- Of each run of consecutive ids, the last one's hash stays if a transaction follows it or may yet.
with gone as (
    delete from transactions where id = any (%(ids)s::bigint[])
    returning id, tenant_id, kind, key, origin_id, first_line_id
),
legs as (delete from entries where transaction_id = any (%(ids)s)),
needless as (delete from archived_hashes where id = any (%(before_runs)s::bigint[])),
needed as (
    insert into archived_hashes (id, tenant_id, hash)
    select id, tenant_id, hash from (
        select *, id + 1 as next_id from transactions where id = any (%(run_ends)s::bigint[]) offset 0
    ) t
    where exists (select from transactions where id = t.next_id offset 0)
       or not is_archived_transaction(t.next_id)
),
keys as (
    insert into archived_keys (key, transaction_id, tenant_id)
    select key, id, tenant_id from gone
    where key is not null and kind::text = any (%(keyed_kinds)s::text[])
)
delete from follow_ups where ctid = any (array(
    select f.ctid from gone g, lateral (
        select ctid from follow_ups where origin_id = g.origin_id and line_id = g.first_line_id offset 0
    ) f
    where g.origin_id is not null))

-- name: remove_segments
delete from segments where first_line_id = any (array(
    select first_line_id from (
        select first_line_id, first_number, first_number + item_count as end_number from segments
        where first_line_id > %(after_line)s::bigint and first_line_id <= %(last_line)s::bigint
          and session_id is null offset 0
    ) g
    where not exists (
        select from transactions where id >= g.first_number and id < g.end_number offset 0)))

-- name: blank_lines
-- A posted line is hashed by its own transaction, so it can leave a segment in which others stay.
with trimmed as materialized (
    select first_line_id, bodies as former, (
        select string_agg(case when exists (select from transactions where id = l.number offset 0)
            then body else '' end, e'\n' order by l.id)
        from (select * from segment_places(first_line_id, first_number, item_count, bodies) offset 0) l
    ) as bodies
    from segments
    where first_line_id > %(after_line)s::bigint and first_line_id <= %(last_line)s::bigint
      and session_id is null and item_count > 1
)
update segments g set bodies = t.bodies,
    -- From the row itself, since an erasure may have changed it meanwhile.
    texts = coalesce((
        select rtrim(string_agg(case split_part(t.bodies, e'\n', place::integer)
            when '' then '' else text end, e'\n' order by place), e'\n')
        from string_to_table(g.texts, e'\n') with ordinality listed (text, place)), '')
from trimmed t
where g.first_line_id = any (array[t.first_line_id]) and t.bodies <> t.former

-- name: remove_tallies
-- An erasure finds the lines that stay by their tallies. A session's go with the session.
delete from tallies
where first_line_id > %(after_line)s::bigint and first_line_id <= %(last_line)s::bigint
  and session_id is null and (time, owner_id, currency) not in (
    select time, owner_id, currency from line_documents, line_fields(body)
    where segment_id > %(after_line)s and segment_id <= %(last_line)s and session_id is null)

-- name: remove_accruals
delete from accruals a
where block between block_of(%(after)s::bigint) and block_of(%(last)s::bigint)
  and transaction_ids[1] > %(after)s and transaction_ids[1] <= %(last)s
  and (drain_id is not null or not 0 < any (amounts))
  and not exists (select from transactions where id = any (a.transaction_ids) offset 0)

-- name: remove_scope_segments
delete from scope_segments where tenant_id = %(tenant)s::integer and time < moment(%(horizon)s::bigint)

-- name: remove_item_history
delete from item_history where tenant_id = %(tenant)s::integer and time < moment(%(horizon)s::bigint)
  and not exists (select from unnest(line_ids) l (id) where line_body(id) is not null)

-- name: remove_outstanding
-- Each running total keeps its last row before the cut.
delete from outstanding where ctid = any (array(
    select ctid from (
        select ctid, lead(time) over (
            partition by currency, source, price_currency, shard order by time) as next_time
        from outstanding where tenant_id = %(tenant)s::integer and time < moment(%(horizon)s::bigint)
    ) old
    where next_time is not null))

-- name: remove_maturities
-- A seller keeps their first row, and their last before the cut.
delete from maturities where ctid = any (array(
    select ctid from (
        select ctid, lag(mature_time) over seller as previous_time,
            lead(mature_time) over seller as next_time
        from maturities
        where tenant_id = %(tenant)s::integer and mature_time < moment(%(horizon)s::bigint)
        window seller as (partition by owner_id, currency order by mature_time)
    ) old
    where previous_time is not null and next_time is not null))

-- name: remove_late_maturities
-- Only slots that have yet to begin are ever read. A refund may be adding to one of these.
delete from late_maturities where ctid = any (array(
    select ctid from late_maturities
    where tenant_id = %(tenant)s::integer and (slot + 1) << slot_bits <= %(horizon)s::bigint
    for update skip locked))
