-- The caller's id under which a token was asked for, which makes a retry find that token.
create table token_requests (
    key uuid primary key,
    token_id bigint not null unique references tokens on delete cascade,
    tenant_id integer not null,
    -- A digest of what was asked for.
    terms text not null,
    -- The secret is made from this and the caller's own token, which is not stored.
    salt text not null
);

-- The codes that can be exchanged for a match's token. Until one is, the token has no secret, and
-- its `hash` is 16 random bytes where a secret's has 32.
create table token_codes (
    token_id bigint references tokens on delete cascade,
    hash bytea,
    tenant_id integer not null,
    expire_time timestamptz not null,
    primary key (token_id, hash)
);
