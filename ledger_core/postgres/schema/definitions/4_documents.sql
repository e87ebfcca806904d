-- Rows in the JSON form of the classes in ledger_core/model/rows.py.

create or replace view session_documents with (security_invoker) as
select *, json_build_array(
    id, scope, epoch, state, movement_count, byte_count, encode(head_hash, 'hex'), sales,
    micros(open_time), micros(settle_time)) as document
from sessions;

create or replace view segment_documents with (security_invoker) as
select first_line_id, time, session_id, first_number, token_id, tenant_id, item_count, scope, hash,
    bodies, json_build_array(
        first_line_id, micros(time), session_id, first_number, item_count, scope, token_id,
        encode(hash, 'hex'), string_to_array(texts, e'\n')) as document, texts
from segments;

-- A row that got past `one_amount_each`, because somebody dropped that, reads as having no shares.
create or replace view accrual_documents with (security_invoker) as
select *, json_build_array(
    block, micros(time), seller_id, currency,
    case when is_paired(transaction_ids, amounts) then transaction_ids else '{}' end,
    case when is_paired(transaction_ids, amounts) then amounts else '{}' end, drain_id) as document
from accruals;

-- These two are made anew, since their tables have gained columns.
drop view if exists allowance_documents, subscription_documents;
create view allowance_documents with (security_invoker) as
select *, json_build_array(
    scope, owner_id, currency, grant_id, cap_micros, used_micros, micros(expire_time),
    allow_transfers, offers_only, allow_consume, platform) as document
from allowances;

create view subscription_documents with (security_invoker) as
select *, json_build_array(
    replace(key::text, '-', ''), line_id, state, renewal_count, micros(due_time),
    micros(unpaid_since)) as document
from subscriptions;

-- Transactions with all that their hashes cover, for ledger_core/postgres/postings.py. Null for none.
create or replace function postings(ids bigint[]) returns json language plpgsql stable as $$
begin
    if cardinality(ids) = 0 then
        return null;
    end if;
    return (
        select json_build_array(
            json_agg(id), json_agg(fleetledger.micros(time)), json_agg(kind),
            json_agg(replace(key::text, '-', '')), json_agg(session_id), json_agg(origin_id),
            json_agg(first_line_id), json_agg(line_count), json_agg(memo), json_agg(note),
            json_agg((
                select case t.line_count when 1 then
                    fleetledger.body_in(bodies, first_line_id, t.first_line_id)
                    else bodies end
                from fleetledger.segments
                where first_line_id
                    between fleetledger.earliest_segment(t.first_line_id) and t.first_line_id
                order by first_line_id desc limit 1)),
            json_agg(encode(hash, 'hex')),
            (select json_object_agg(id, encode(hash, 'hex'))
             from (
                select array(select unnest(ids) - 1 except select unnest(array_agg(t.id))) offset 0
             ) others (before), lateral (
                select id, hash from fleetledger.transactions where id = any (before)
                union all
                select id, hash from fleetledger.archived_hashes where id = any (before)) hashes),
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
