-- For DuckDB. The variable rows says how many.
CREATE VIEW accounts AS
SELECT id, 0 AS version,
       hash(id, 1) % 100000 AS owner,
       hash(id, 2) % 50 AS region,
       (hash(id, 3) % 10000000 / 100)::decimal(12, 2) AS balance,
       hash(id, 4) % 1000000 / 1024 AS score,
       hash(id, 5) % 10 <> 0 AS active,
       timestamp '2026-01-01' + to_seconds(id) AS updated,
       'status ' || hash(id, 6) % 8 AS status,
       lower(hex(hash(id, 7))) AS token
FROM range(1, getvariable('rows') + 1) AS ids (id)
