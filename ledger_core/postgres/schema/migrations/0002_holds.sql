-- Finds an owner's open holds. The table has only those that are open, so it does not grow with
-- history. The rows that exist keep the empty owner.
alter table holds add column owner_id text collate "C" not null default '';
create index holds_by_owner on holds (owner_id, tenant_id, expire_time, line_id);
