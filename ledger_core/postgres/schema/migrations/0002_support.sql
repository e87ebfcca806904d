-- The log of actions, support's tokens, and an owner's allowances across scopes.

alter type posting_kind add value 'action';

-- Finds the transactions that are actions: a row for each owner that one concerns, and a row with
-- an empty owner for the whole log.
create table action_index (
    time timestamptz,
    transaction_id bigint,
    -- Zero for the command line.
    token_id bigint not null,
    tenant_id integer check (tenant_id = transaction_id >> 47),
    owner_id text collate "C",
    primary key (owner_id, tenant_id, time, transaction_id)
);
create index actions_by_token on action_index (token_id, owner_id, tenant_id, time, transaction_id)
    where token_id > 0;

alter table tokens
    -- For support: micros by currency.
    add column daily_limits jsonb,
    -- The token that made it, if one did, and that token's label or the command line's user.
    add column creator_id bigint,
    add column creator text not null default '';

create table daily_credits (
    token_id bigint,
    day bigint not null,
    tenant_id integer,
    currency text collate "C",
    used_micros numeric not null check (used_micros >= 0),
    primary key (token_id, currency, tenant_id)
);

-- When tokens were last used, by their ids. A row serves 256 ids, so a fleet costs few writes.
create table token_uses (
    block bigint,
    tenant_id integer,
    times jsonb not null,
    primary key (block, tenant_id)
) with (fillfactor = 50);

-- Finds allowances by their owner. Triggers keep it. An index would have to be built here.
create table owner_allowances (
    owner_id text collate "C",
    tenant_id integer,
    scope text collate "C",
    currency text collate "C",
    primary key (owner_id, tenant_id, scope, currency)
);

-- The walks that the worker has yet to make through what version 1 wrote: three for the baseline of
-- the log, and one that fills the table above. Each row goes when its walk has ended.
create table upgrade_walks (
    name text primary key,
    -- The first column of the key, as far as the walk has come.
    done_to text collate "C" not null default ''
);
insert into upgrade_walks
select unnest(array['settings', 'owners', 'completion', 'allowances'])
from tenants_tenant_id_seq where is_called;
