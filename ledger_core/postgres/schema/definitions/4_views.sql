-- Views. They run with the reader's rights, so row-level security holds.

-- Segments taken apart. Only a condition on a segment's own columns can use an index.
create or replace view line_documents with (security_invoker) as
select *, case when session_id is null then number end as transaction_id,
    json_build_array(id, micros(time), session_id, number, body) as document
from (
    select s.first_line_id + place - 1 as id, s.first_line_id as segment_id, s.tenant_id, s.time,
        s.session_id, s.first_number + least(place, s.item_count) - 1 as number,
        s.scope, s.token_id, s.bodies, body
    from segments s, string_to_table(s.bodies, e'\n') with ordinality l (body, place)
) lines;

-- No segment has more than 256 lines. Under row-level security, a bound can use the index only as a
-- plain value, so this one is a subquery, and callers pass columns through LATERAL with OFFSET 0.
create or replace function lines_between(first_id bigint, last_id bigint)
returns setof line_documents language sql stable as $$
    select * from fleetledger.line_documents
    where id between first_id and last_id and segment_id <= last_id and segment_id >= (
        select coalesce((
            select first_line_id from fleetledger.segments
            where first_line_id between first_id - 255 and first_id
            order by first_line_id desc limit 1), first_id))
$$;

-- These three are for where there is mostly no line to look up, since they cost nothing until called.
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

-- For people: one row for each change to a wallet's available balance.
create or replace view lines with (security_invoker) as
select id, tenant_id, time, transaction_id, session_id,
    case when session_id is not null then number end as sequence,
    body::json ->> 0 as kind, body::json ->> 1 as owner_id, body::json ->> 2 as currency,
    (body::json ->> 3)::bigint as amount_micros, body::json ->> 4 as reference_id, scope,
    body::json ->> 8 as sku, body::json -> 9 as shares, body
from line_documents;

create or replace view movements with (security_invoker) as
select id as line_id, tenant_id, session_id, sequence, time, kind, owner_id, currency,
    amount_micros, reference_id, scope, sku, shares, body
from lines where session_id is not null;

create or replace view shares with (security_invoker) as
select transaction_id, block, time, tenant_id, seller_id, currency, parked_micros, drain_id
from accruals, unnest(transaction_ids, amounts) s (transaction_id, parked_micros);

create or replace function share_of(sale_id bigint, seller text)
returns table (currency text, parked_micros bigint, drain_id bigint) language sql stable as $$
    select currency, amounts[array_position(transaction_ids, sale_id)], drain_id
    from fleetledger.accruals
    where block = (select sale_id >> 10) and seller_id = seller and sale_id = any (transaction_ids)
      and time = (select time from fleetledger.transactions where id = sale_id)
$$;

create or replace view undrained with (security_invoker) as
select *, case when array_ndims(amounts) = 1 then cardinality(array_remove(amounts, 0)) else 0 end
    as share_count
from accruals
where drain_id is null and 0 < any (amounts) and seller_id <> '';

create or replace view pending_accruals with (security_invoker) as
select transaction_id, time, tenant_id, seller_id, currency, parked_micros
from undrained, unnest(transaction_ids, amounts) s (transaction_id, parked_micros)
where parked_micros > 0;

create or replace view oldest_accruals with (security_invoker) as
select tenant_id, time from accruals where drain_id is null and 0 < any (amounts) and block > 0;

-- The rest give rows in the JSON form of the classes in ledger_core/rules/model.py.

create or replace view session_documents with (security_invoker) as
select *, json_build_array(
    id, scope, epoch, state, movement_count, byte_count, encode(head_hash, 'hex'), sales,
    micros(open_time), micros(settle_time)) as document
from sessions;

create or replace view segment_documents with (security_invoker) as
select *, json_build_array(
    first_line_id, micros(time), session_id, first_number, item_count, scope, token_id,
    encode(hash, 'hex')) as document
from segments;

-- A row gets past `one_amount_each` if somebody drops that. It then reads as having no shares.
create or replace function is_paired(ids bigint[], amounts bigint[]) returns boolean
language sql immutable parallel safe
return (array_dims(amounts) = array_dims(ids) and array_ndims(ids) = 1 and array_lower(ids, 1) = 1
    and 0 <= all (amounts) and 0 < all (ids)) is true;

create or replace view accrual_documents with (security_invoker) as
select *, json_build_array(
    block, micros(time), seller_id, currency,
    case when is_paired(transaction_ids, amounts) then transaction_ids else '{}' end,
    case when is_paired(transaction_ids, amounts) then amounts else '{}' end, drain_id) as document
from accruals;

create or replace view allowance_documents with (security_invoker) as
select *, json_build_array(
    scope, owner_id, currency, grant_id, cap_micros, used_micros, micros(expire_time),
    allow_transfers) as document
from allowances;

create or replace view subscription_documents with (security_invoker) as
select *, json_build_array(
    replace(key::text, '-', ''), line_id, state, renewal_count, micros(paid_until_time)) as document
from subscriptions;

-- Transactions with all that their hashes cover, for ledger_core/store/postings.py. Null for none.
create or replace function postings(ids bigint[]) returns json language plpgsql stable as $$
begin
    if cardinality(ids) = 0 then
        return null;
    end if;
    return (
        select json_build_array(
            json_agg(id), json_agg(fleetledger.micros(time)), json_agg(kind),
            json_agg(replace(key::text, '-', '')), json_agg(session_id), json_agg(origin_id),
            json_agg(first_line_id), json_agg(line_count), json_agg(memo),
            json_agg((
                select case t.line_count when 1 then
                    split_part(bodies, e'\n', (t.first_line_id - first_line_id + 1)::integer)
                    else bodies end
                from fleetledger.segments
                where first_line_id between t.first_line_id - 255 and t.first_line_id
                order by first_line_id desc limit 1)),
            (select json_object_agg(id, encode(hash, 'hex')) from fleetledger.transactions
             where id = any (array(select unnest(ids) union all select unnest(ids) - 1))),
            (select json_build_array(
                json_agg(transaction_id), json_agg(kind), json_agg(owner_id), json_agg(shard),
                json_agg(currency), json_agg(amount_micros),
                json_agg(fleetledger.micros(mature_time)))
             from (
                select * from fleetledger.entries where transaction_id = any (ids)
                order by transaction_id, leg) e
             having count(*) > 0))
        from fleetledger.transactions t where id = any (ids) having count(*) > 0);
end $$;

-- Each shard's latest running total of one kind, among the minutes that began before a time.
create or replace function totals_before(tenant integer, code text, of_kind text, cutoff timestamptz)
returns setof totals language sql stable as $$
    select t.* from fleetledger.shards s, lateral (
        select * from fleetledger.totals
        where (shard_id, currency, kind) = (s.id, code, of_kind) and minute < cutoff
        order by minute desc limit 1
    ) t
    where s.id between tenant << 8 and (tenant << 8) + 255
$$;

-- The pending rows after a place in their order, in the form of `accrual_documents`. It ends with
-- the seller who brings it to `wanted` shares, or before one seller's would be more than `most`.
-- Refunded shares count too, since the drain checks them as well.
create or replace function drain_slice(
    tenant integer, after_seller text, after_currency text, after_time timestamptz,
    after_block bigint, until timestamptz, wanted integer, most integer
) returns setof json language plpgsql stable as $$
declare
    accrual record;
    account pg_catalog.text[];
    total integer := 0;
    of_account integer := 0;
begin
    for accrual in
        select array[seller_id, currency] as account, cardinality(amounts) as share_count, document
        from fleetledger.accrual_documents
        where drain_id is null and 0 < any (amounts) and seller_id <> ''
          and tenant_id = tenant and time between 'epoch' and until
          and (seller_id, currency, time, block) > (after_seller, after_currency, after_time, after_block)
        order by seller_id, currency, time, block
    loop
        if accrual.account is distinct from account then
            exit when total >= wanted;
            account := accrual.account;
            of_account := 0;
        else
            exit when of_account + accrual.share_count > most;
        end if;
        total := total + accrual.share_count;
        of_account := of_account + accrual.share_count;
        return next accrual.document;
    end loop;
end $$;

-- The ids in a drain's memo. They stay text, so that a corrupt memo is a mismatch and not an error.
create or replace function drained_sales(memo text) returns text[]
language sql immutable parallel safe
return string_to_array(split_part(split_part(memo, '[', 2), ']', 1), ',');
