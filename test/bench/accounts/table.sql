CREATE TABLE accounts (
    id bigint NOT NULL,
    version bigint NOT NULL,
    owner integer,
    region smallint,
    balance numeric(12, 2),
    score double precision,
    active boolean,
    updated timestamptz,
    status text,
    token text
)
