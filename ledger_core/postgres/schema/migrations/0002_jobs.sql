-- So that the worker can tell when no retry needs a dead grant any more. The default is worked out
-- once for the rows that exist, which are not rewritten: their time starts with this migration.
alter table dead_grants add column death_time timestamptz not null default now();

drop function if exists drain_slice;
