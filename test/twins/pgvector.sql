-- Needs the extension vector, which is pgvector. With so few rows, HNSW's search is exact.
CREATE EXTENSION vector;
CREATE TABLE t (id int PRIMARY KEY, small vector(2), large vector(800));
INSERT INTO t SELECT i, ARRAY[i, i % 7], ARRAY(SELECT i + j / 7.0 FROM generate_series(1, 800) j)
FROM generate_series(1, 150) i;
CREATE VIEW nearest AS
    (SELECT id FROM t ORDER BY small <-> '[50.1, 3.3]' LIMIT 5) UNION ALL
    (SELECT id FROM t ORDER BY large <-> (SELECT large FROM t WHERE id = 1) LIMIT 5);
SET enable_seqscan = off;
SET enable_sort = off;
SET hnsw.ef_search = 400;

CREATE INDEX ON t USING hnsw (small vector_l2_ops);
CREATE INDEX CONCURRENTLY ON t USING hnsw (large vector_l2_ops);
TABLE nearest;

DELETE FROM t WHERE id IN (2, 51);
UPDATE t SET small = '[50, 3]' WHERE id = 3;
TABLE nearest;

CALL compact();
VACUUM t;
INSERT INTO t VALUES (0, '[50.1, 3.3]');
TABLE nearest;
