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

-- The lowest id at which the segment that holds a line can start, since none has over 256 lines.
create or replace function earliest_segment(line_id bigint) returns bigint
language sql immutable parallel safe return line_id - 255;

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
