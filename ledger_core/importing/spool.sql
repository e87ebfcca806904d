-- For SQLite, not PostgreSQL: the scratch file in which import and reconciliation sort their rows.

-- name: create
create table read_openings (
    owner_id text, currency text, micros integer, line integer, written_id text, identity text,
    lots text);
create table doubts (line integer primary key, cause text);
create table due_openings (owner_id text, currency text, micros integer, lots text);
create table movements (
    reference_id text, owner_id text, currency text, micros integer,
    old_place integer, line_id integer, is_late integer);

-- name: add_read_opening
insert into read_openings values (?, ?, ?, ?, ?, ?, ?)

-- name: add_doubt
insert or ignore into doubts values (?, ?)

-- name: read_openings
select read_openings.*, cause from read_openings left join doubts using (line)
order by identity, owner_id, currency, lots, line

-- name: add_due_opening
insert into due_openings values (?, ?, ?, ?)

-- name: due_openings
select * from due_openings order by rowid

-- name: add_old_movement
insert into movements values (?, ?, ?, ?, ?, null, false)

-- name: add_journal_movement
insert into movements values (?, ?, ?, ?, null, ?, ?)

-- name: unmatched
-- Movements that one side has more often than the other. The surplus is the old ledger's: its rows,
-- which have a place, less the others.
select reference_id, owner_id, currency, micros, 2 * count(old_place) - count(*) as surplus,
    sum(is_late), max(old_place), max(line_id)
from movements group by reference_id, owner_id, currency, micros having surplus <> 0
order by reference_id, owner_id, currency, micros
