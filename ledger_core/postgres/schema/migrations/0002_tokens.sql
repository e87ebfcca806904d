-- For a game server. Null means the default.
alter table tokens add column stored_bytes_per_hour numeric(20);

-- The database transaction that last changed a token, which is nearly always its revocation.
-- Replicas ask for the rows that their previous snapshot could not see. Unlike a time, that
-- misses no change that was slow to commit.
create table token_changes (
    token_id bigint primary key references tokens on delete cascade,
    changed_by xid8 not null,
    tenant_id integer not null
);
create index token_changes_in_order on token_changes (changed_by);
