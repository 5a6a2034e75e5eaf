-- One orientation's part of storage_layouts.
CREATE TABLE t (LIKE seed INCLUDING ALL) USING holo WITH (orientation = :'orientation');
CREATE TABLE h (LIKE seed INCLUDING ALL) USING heap;

-- A flush, with HOT rows, and a load.
SELECT pg_temp.twins('INSERT INTO @ SELECT * FROM seed WHERE id <= 3000');
SELECT pg_temp.twins('UPDATE @ SET small = 7 WHERE id % 500 = 0');
SELECT holo.flush('t');
COPY t FROM :'file';
COPY h FROM :'file';
SELECT pg_temp.check();

-- Columns come and go, with and without a rewrite.
SELECT pg_temp.twins($$ ALTER TABLE @ DROP word, ADD later text DEFAULT 'new', ADD empty int $$);
SELECT pg_temp.twins('UPDATE @ SET later = NULL, empty = id WHERE id % 100 = 1');
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 7 = 0');
SELECT pg_temp.check();
SELECT holo.compact('t');
SELECT pg_temp.check();
SELECT pg_temp.twins('ALTER TABLE @ ALTER small TYPE numeric');
ALTER TABLE t SET (clustering_key = 'hash');
SELECT holo.compact('t');
SELECT pg_temp.twins('CREATE INDEX ON @ (hash, small)');
ANALYZE t, h;
SELECT pg_temp.check(), pg_temp.agree($$ SELECT id FROM @ WHERE hash < '01' $$);
SELECT count(*) FROM (SELECT DISTINCT attname, null_frac, n_distinct FROM pg_stats
                       WHERE tablename IN ('t', 'h') AND attname <> 'document') s;
DROP TABLE t, h;
