CREATE TABLE account_changes (
    id bigint PRIMARY KEY,
    version bigint NOT NULL,
    deleted_at timestamptz,
    owner text,
    balance numeric
) USING holo WITH (ttl_column = 'deleted_at', ttl = '7 days');

CREATE VIEW accounts AS SELECT id, owner, balance FROM account_changes WHERE deleted_at IS NULL;
