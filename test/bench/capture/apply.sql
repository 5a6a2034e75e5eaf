INSERT INTO account_changes AS t
SELECT DISTINCT ON (id) id, version, CASE WHEN is_delete THEN now() END, owner, balance
FROM unnest($1::bigint[], $2::bigint[], $3::boolean[], $4::text[], $5::numeric[])
    AS change (id, version, is_delete, owner, balance)
ORDER BY id, version DESC
ON CONFLICT (id) DO UPDATE
SET version = excluded.version, deleted_at = excluded.deleted_at,
    owner = excluded.owner, balance = excluded.balance
WHERE excluded.version > t.version;
