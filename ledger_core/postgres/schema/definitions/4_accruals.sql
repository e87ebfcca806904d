-- Reading parked shares.

-- NOT VALID spares a migration the scan. Older rows passed the same test, written out in full.
alter table accruals drop constraint if exists one_amount_each,
    add constraint one_amount_each check (is_paired(transaction_ids, amounts)) not valid;

create or replace view shares with (security_invoker) as
select transaction_id, block, time, tenant_id, seller_id, currency, parked_micros, drain_id
from accruals, unnest(transaction_ids, amounts) s (transaction_id, parked_micros);

create or replace function share_of(sale_id bigint, seller text)
returns table (currency text, parked_micros bigint, drain_id bigint) language sql stable as $$
    select currency, amounts[array_position(transaction_ids, sale_id)], drain_id
    from fleetledger.accruals
    where block = (select fleetledger.block_of(sale_id)) and seller_id = seller
      and sale_id = any (transaction_ids)
      and time = (select time from fleetledger.transactions where id = sale_id)
$$;

-- The conditions of this view, and of `oldest_accruals`, are those of the index that each must use.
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
