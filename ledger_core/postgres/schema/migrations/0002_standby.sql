-- Random ids that show how far a standby has replayed. Each is kept for about a minute.
create table standby_marks (
    id uuid primary key default gen_random_uuid(),
    time timestamptz not null default now()
);
