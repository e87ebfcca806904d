-- Reading lines. Views run with the reader's rights, so row-level security holds.

-- Segments taken apart. Only a condition on a segment's own columns can use an index.
create or replace view line_documents with (security_invoker) as
select id, segment_id, tenant_id, time, session_id, number, scope, token_id, bodies, body,
    case when session_id is null then number end as transaction_id,
    json_build_array(id, micros(time), session_id, number, body, text) as document, text
from (
    select l.id, s.first_line_id as segment_id, s.tenant_id, s.time, s.session_id, l.number,
        s.scope, s.token_id, s.bodies, l.body, body_in(s.texts, s.first_line_id, l.id) as text
    from segments s, segment_lines(s.first_line_id, s.first_number, s.item_count, s.bodies) l
) lines;

-- Under row-level security, a bound that is computed from a column cannot use an index. So the
-- lower one is a subquery here, and callers pass their columns through LATERAL with OFFSET 0.
create or replace function lines_between(first_id bigint, last_id bigint)
returns setof line_documents language sql stable as $$
    select * from fleetledger.line_documents
    where id between first_id and last_id and segment_id <= last_id and segment_id >= (
        select coalesce((
            select first_line_id from fleetledger.segments
            where first_line_id between fleetledger.earliest_segment(first_id) and first_id
            order by first_line_id desc limit 1), first_id))
$$;

-- The next three are not inlined, so a query that seldom has a line to look up pays only when it has.
create or replace function line_document(line_id bigint) returns json
language plpgsql stable strict as $$
begin
    return (select document from fleetledger.lines_between(line_id, line_id) limit 1);
end $$;

create or replace function line_body(line_id bigint) returns text
language plpgsql stable strict as $$
begin
    return (select body from fleetledger.lines_between(line_id, line_id) limit 1);
end $$;

-- The first and the latest of the lines that follow one.
create or replace function follow_up_documents(origin bigint) returns json[]
language plpgsql stable as $$
begin
    return array(
        select fleetledger.line_document(line_id) from fleetledger.follow_ups
        where origin_id = origin and step = any (array[1, (
            select step from fleetledger.follow_ups where origin_id = origin
            order by step desc limit 1)])
        order by step);
end $$;

-- Lines with their fields as columns: one row for each change to a wallet's available balance.
create or replace view lines with (security_invoker) as
select id, tenant_id, time, transaction_id, session_id,
    case when session_id is not null then number end as sequence,
    kind, owner_id, currency, amount_micros, reference_id, scope, sku, parts::json as shares, body,
    with_text(detail, text) as detail
from line_documents, line_fields(body);

create or replace view movements with (security_invoker) as
select id as line_id, tenant_id, session_id, sequence, time, kind, owner_id, currency,
    amount_micros, reference_id, scope, sku, shares, body
from lines where session_id is not null;
