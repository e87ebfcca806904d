-- Finds external payouts by time, since they have no line. A trigger adds a row for each.
create table external_payouts (
    tenant_id integer,
    time timestamptz,
    transaction_id bigint,
    primary key (tenant_id, time, transaction_id)
);

-- Where each shard's history ended at this migration. Payouts up to there are not in the table above,
-- and no feed cursor that version 1 gave out for this history is further on.
create table version_1_ends (
    shard_id integer primary key,
    tenant_id integer not null,
    last_transaction_id bigint not null,
    last_line_id bigint not null,
    last_time timestamptz not null
);
select set_config('fleetledger.tenant', 'all', true);
insert into version_1_ends
select id, tenant_id, last_transaction_id, last_line_id, last_time from shards;
select set_config('fleetledger.tenant', '', true);
