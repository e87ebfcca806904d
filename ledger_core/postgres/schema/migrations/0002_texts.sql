-- Free text, which stands beside the hashed history so that it can be erased.

-- A line of JSON for each body, or an empty one. It may have fewer lines than `bodies`.
alter table segments add column texts text not null default '';
alter table segments alter texts set storage main;
do $$ begin
    alter table segments alter texts set compression lz4;
exception when feature_not_supported then
    -- A server that was built without lz4 keeps its own, slower method.
end $$;

-- The memo's note, in the same form.
alter table transactions add column note text;

-- The latest erasure of each owner. It covers their text up to and with that time.
create table erasures (
    owner_id text collate "C",
    tenant_id integer,
    time timestamptz not null,
    primary key (owner_id, tenant_id)
);
