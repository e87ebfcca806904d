-- The stored format, for SQL. ledger_core/model/ is its owner, and this is the only other place
-- that knows it. PostgreSQL inlines each of these functions, so a call costs nothing.

-- Python counts time in microseconds since 1970.
create or replace function micros(moment timestamptz) returns bigint
language sql stable parallel safe return (extract(epoch from moment) * 1000000)::bigint;

create or replace function moment(micros bigint) returns timestamptz
language sql stable parallel safe return timestamptz 'epoch' + micros * interval '1 microsecond';

-- A shard's id is its tenant's id followed by 8 bits for its number.
create or replace function shard_id(tenant integer, shard integer) returns integer
language sql immutable parallel safe return (tenant << 8) + shard;

create or replace function first_shard(tenant integer) returns integer
language sql immutable parallel safe return shard_id(tenant, 0);

create or replace function last_shard(tenant integer) returns integer
language sql immutable parallel safe return shard_id(tenant, 255);

create or replace function tenant_of_shard(shard_id bigint) returns bigint
language sql immutable parallel safe return shard_id >> 8;

create or replace function number_of_shard(shard_id bigint) returns bigint
language sql immutable parallel safe return shard_id & 255;

-- A transaction's, line's or session's id is its shard's id followed by 39 bits for a count.
create or replace function shard_of(id bigint) returns bigint
language sql immutable parallel safe return id >> 39;

create or replace function tenant_of(id bigint) returns bigint
language sql immutable parallel safe return id >> 47;

create or replace function count_of(id bigint) returns bigint
language sql immutable parallel safe return id & (1::bigint << 39) - 1;

-- The id before the shard's first transaction or line.
create or replace function shard_start(shard_id bigint) returns bigint
language sql immutable parallel safe return shard_id << 39;

-- The id before the shard's first session. Sessions count in the upper half of the shard's ids.
create or replace function session_start(shard_id bigint) returns bigint
language sql immutable parallel safe return shard_start(shard_id) + (1::bigint << 38);

create or replace function shard_end(shard_id bigint) returns bigint
language sql immutable parallel safe return shard_start(shard_id) | (1::bigint << 39) - 1;

-- The shares in one row of `accruals` come from the transactions of one block.
create or replace function block_of(transaction_id bigint) returns bigint
language sql immutable parallel safe return transaction_id >> 10;

create or replace function shard_of_block(block bigint) returns bigint
language sql immutable parallel safe return shard_of(block << 10);

-- The key that a transfer's reversal must have, from the id of the transfer's first line.
create or replace function reversal_key(line_id bigint) returns uuid
language sql immutable parallel safe return lpad(to_hex(line_id), 32, '0')::uuid;

-- The lowest id at which the segment that holds a line can start, since none has over 256 lines.
create or replace function earliest_segment(line_id bigint) returns bigint
language sql immutable parallel safe return line_id - 255;

-- A segment's bodies are separated by line breaks. It is either one item with all of its lines, or
-- several items of one line each. `number` is the item's transaction id or sequence.
create or replace function segment_places(
    first_line_id bigint, first_number bigint, item_count smallint, bodies text
) returns table (id bigint, number bigint, body text) language sql immutable parallel safe as $$
    select first_line_id + place - 1, first_number + least(place, item_count) - 1, body
    from pg_catalog.string_to_table(bodies, e'\n') with ordinality listed (body, place)
$$;

-- A line that has been archived leaves its place empty, if others of its segment have to stay.
create or replace function segment_lines(
    first_line_id bigint, first_number bigint, item_count smallint, bodies text
) returns table (id bigint, number bigint, body text) language sql immutable parallel safe as $$
    select * from fleetledger.segment_places(first_line_id, first_number, item_count, bodies)
    where body <> ''
$$;

create or replace function count_lines(bodies text) returns integer
language sql immutable parallel safe return cardinality(string_to_array(bodies, e'\n'));

create or replace function body_in(bodies text, first_line_id bigint, line_id bigint) returns text
language sql immutable parallel safe
return split_part(bodies, e'\n', (line_id - first_line_id + 1)::integer);

-- A line's detail with its free text, which body_in finds in the segment's `texts`.
create or replace function with_text(detail jsonb, stored text) returns jsonb
language sql immutable parallel safe
return detail - '{text_digest,text_size}'::text[] || coalesce(nullif(stored, '')::jsonb - 'salt', '{}');

-- The next five search the text, which is far cheaper than parsing it, and cannot fail.

-- Whether the line is the first of an order.
create or replace function begins_order(body text) returns boolean
language sql immutable parallel safe
return starts_with(body, '["sale"') or starts_with(body, '["hold"');

create or replace function has_orders(bodies text) returns boolean
language sql immutable parallel safe
return begins_order(bodies) or strpos(bodies, e'\n["sale"') > 0 or strpos(bodies, e'\n["hold"') > 0;

-- False only if none of the lines is a subscription's.
create or replace function may_have_period(bodies text) returns boolean
language sql immutable parallel safe
return strpos(bodies, '"period":') > 0 or strpos(bodies, '"months":') > 0;

create or replace function is_of_wallet(body text, owner_id text, currency text) returns boolean
language sql stable parallel safe return starts_with(
    substr(body, strpos(body, ',')),
    ',' || to_json(owner_id)::text || ',' || to_json(currency)::text || ',');

-- False only if the owner is neither the buyer nor a seller in any of the lines.
create or replace function may_name(bodies text, owner_id text) returns boolean
language sql stable parallel safe return strpos(bodies, to_json(owner_id)::text) > 0;

-- The fields of a line's body, in the order of the class Line. `parts` is an array of
-- [seller, basis points, micros], and `detail` an object with the fields of the class Detail.
create or replace function line_fields(body text) returns table (
    kind text, owner_id text, currency text, amount_micros bigint, reference_id text, sku text,
    parts jsonb, detail jsonb
) language sql immutable parallel safe as $$
    select line ->> 0, line ->> 1, line ->> 2, (line ->> 3)::bigint, line ->> 4, line ->> 8,
        line -> 9, line -> 10
    from (select body::pg_catalog.jsonb offset 0) parsed (line)
$$;

create or replace function line_parts(parts jsonb) returns table (
    place bigint, seller_id text, basis_points integer, amount_micros bigint
) language sql immutable parallel safe as $$
    select place, part ->> 0, (part ->> 1)::integer, (part ->> 2)::bigint
    from pg_catalog.jsonb_array_elements(parts) with ordinality listed (part, place)
$$;

-- `moves` is a line's `lots` or `repaid`: an array of the class LotMove.
create or replace function lot_moves(moves jsonb) returns table (
    line_id bigint, amount_micros bigint, is_paid boolean, value_micros bigint, held_micros bigint
) language sql immutable parallel safe as $$
    select (move ->> 0)::bigint, (move ->> 1)::bigint, (move ->> 2)::boolean, (move ->> 3)::bigint,
        (move ->> 4)::bigint
    from pg_catalog.jsonb_array_elements(moves) listed (move)
$$;

-- The ids in a drain's memo. They stay text, so that a corrupt memo is a mismatch and not an error.
create or replace function drained_sales(memo text) returns text[]
language sql immutable parallel safe
return string_to_array(split_part(split_part(memo, '[', 2), ']', 1), ',');

-- Whether a row of `accruals` has one amount for each sale.
create or replace function is_paired(ids bigint[], amounts bigint[]) returns boolean
language sql immutable parallel safe
return (array_dims(amounts) = array_dims(ids) and array_ndims(ids) = 1 and array_lower(ids, 1) = 1
    and 0 <= all (amounts) and 0 < all (ids)) is true;
