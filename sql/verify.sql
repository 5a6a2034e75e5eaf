-- holo.verify finds nothing wrong with a table in any state. The TAP tests damage tables.
CREATE TABLE t (id int PRIMARY KEY, gone int, n int, note text) USING holo
    WITH (clustering_key = 'n', fillfactor = 70);
SELECT * FROM holo.verify('t');

CREATE PROCEDURE change() LANGUAGE sql AS $$
    INSERT INTO t (id, n, note)
        SELECT i, i % 7, CASE WHEN i % 3 > 0 THEN repeat(md5(i::text), i % 500 / 499 * 900) END
        FROM generate_series(1, 3000) i ON CONFLICT DO NOTHING;
    UPDATE t SET n = n + 1 WHERE id % 5 = 0;
    DELETE FROM t WHERE id % 11 = 0;
    SELECT FROM t WHERE id % 13 = 0 FOR SHARE;
$$;
CREATE VIEW damage AS SELECT count(*) FROM holo.verify('t');

CALL change();
TABLE damage;
SELECT FROM holo.flush('t');
ALTER TABLE t DROP gone, ADD late int DEFAULT 1;
CALL change();
TABLE damage;
VACUUM t;
TABLE damage;

-- What a rollback leaves behind does not fit the table's columns.
BEGIN;
ALTER TABLE t ADD brief text DEFAULT 'x';
COPY t (id) FROM PROGRAM 'seq 5000 205000';
UPDATE t SET brief = 'y' WHERE id IN (1, 5000);
TABLE damage;
ROLLBACK;
ALTER TABLE t ADD brief float8;
TABLE damage;
SELECT FROM holo.compact('t');
TABLE damage;

CREATE TEMPORARY TABLE parent (k int) PARTITION BY LIST (k);
CREATE TEMPORARY TABLE parent_1 PARTITION OF parent FOR VALUES IN (1) USING holo;
CREATE TEMPORARY TABLE parent_2 PARTITION OF parent FOR VALUES IN (2) USING heap;
INSERT INTO parent VALUES (1), (2);
SELECT FROM holo.flush('parent');
SELECT FROM holo.verify('parent');
SELECT FROM holo.verify('parent_2');
SELECT FROM holo.verify('t_pkey');
SELECT FROM holo.verify(0);

SET ROLE pg_read_all_data;
SELECT FROM holo.verify('t');
SET ROLE pg_monitor;
SELECT FROM holo.verify('t');
