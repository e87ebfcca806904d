-- What stays of history that has moved to files. Only the schema's owner writes these tables.

create table archive_cuts (
    tenant_id integer,
    number integer,
    end_time timestamptz not null,
    -- Whether its part has no row left that a later run could remove.
    is_pruned boolean not null default false,
    -- The class Cut. The log of actions has the digest of this text.
    document text not null,
    primary key (tenant_id, number)
);

-- Each shard's last ids at its tenant's latest cut.
create table archive_heads (
    shard_id bigint primary key,
    tenant_id integer not null,
    last_transaction_id bigint not null,
    last_line_id bigint not null,
    last_session_id bigint not null,
    last_time timestamptz not null,
    hash bytea not null,
    -- The line itself, by which the feed knows the cursor of a reader who had caught up.
    last_line json
);

-- What all history before the cut adds up to, such as a wallet's figures. `verify` starts from
-- these. The key and the state are JSON.
create table archive_openings (
    key text collate "C",
    name text collate "C",
    tenant_id integer,
    state text not null,
    primary key (name, tenant_id, key)
) with (fillfactor = 80);

-- The hash of a removed transaction, for as long as the next one of its shard needs it.
create table archived_hashes (
    id bigint primary key,
    tenant_id integer not null,
    hash bytea not null
);

-- The callers' ids that removed transactions held. Those of lines simply stay in `claims`.
create table archived_keys (
    key uuid primary key,
    transaction_id bigint not null,
    tenant_id integer not null
);
