-- name: keys
select json_agg(key) from archive_openings where (name, tenant_id) = (%(name)s, %(tenant)s::integer)

-- name: read
select json_agg(json_build_array(o.key, o.state)) from unnest(%(keys)s::text[]) w (key), lateral (
    select key, state from archive_openings
    where (name, tenant_id, key) = (%(name)s, %(tenant)s::integer, w.key) offset 0
) o

-- name: write
with changed (key, state) as (select * from unnest(%(keys)s::text[], %(states)s::text[])),
ended as (
    delete from archive_openings where (name, tenant_id) = (%(name)s::text, %(tenant)s::integer)
      and key = any (array(select key from changed where state is null))
)
insert into archive_openings (name, tenant_id, key, state)
select %(name)s, %(tenant)s, key, state from changed where state is not null
on conflict (name, tenant_id, key) do update set state = excluded.state

-- name: scratch_create
-- This and the rest are for SQLite. A null state stands for one that was removed.
create table openings (name text, key text, state text, primary key (name, key)) without rowid

-- name: scratch_keys
select key from openings where name = ? and state is not null

-- name: scratch_read
select o.key, o.state from json_each(?) w cross join openings o
where o.name = ? and o.key = w.value and o.state is not null

-- name: scratch_write
replace into openings values (?, ?, ?)
