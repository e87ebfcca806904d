-- Every commit updates its shard's row, and while a snapshot is held elsewhere, as by pg_dump, the
-- old versions cannot be removed. With the time in the keys, the newest version is found first and
-- the others are never read. Whoever adds shards holds the tenant's row, which keeps ids unique.
alter table shards drop constraint shards_pkey, add primary key (id, last_time);
alter table shards reset (fillfactor);
create index shards_by_time on shards (tenant_id, last_time);
