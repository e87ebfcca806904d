-- For checks/texts.py. The first query is for PostgreSQL, and the rest for its scratch file.

-- name: erasures
select tenant_id, owner_id, micros(time) from erasures

-- name: create
create table erasures (
    tenant_id integer, owner_id text, time integer, primary key (tenant_id, owner_id));
-- A row for each owner whose erasure would account for the text.
create table lost_texts (noun text, id integer, time integer, tenant_id integer, owner_id text)

-- name: add_erasure
insert or replace into erasures values (?, ?, ?)

-- name: add_lost
insert into lost_texts values (?, ?, ?, ?, ?)

-- name: unaccounted
select noun, id from lost_texts l left join erasures e
    on (e.tenant_id, e.owner_id) = (l.tenant_id, l.owner_id) and e.time >= l.time
group by noun, id having count(e.time) = 0
