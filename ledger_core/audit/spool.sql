-- For SQLite, not PostgreSQL: the scratch file in which stored rows meet the lines they follow from.

-- name: create
-- A stored row has no time and no line, so it sorts first.
create table keyed (check_name text, key text, time integer, line_id integer, document text)

-- name: add
insert into keyed values (?, ?, ?, ?, ?)

-- name: by_key
select key, time, line_id, document from keyed where check_name = ? order by key, time, line_id
