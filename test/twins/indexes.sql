-- Each kind of index under each kind of scan: built over old rows, and then kept up to date.
CREATE TABLE t (id int, n int, a int[], r int4range, s text, spare int) WITH (fillfactor = 80);
INSERT INTO t SELECT i, i % 50, ARRAY[i % 10, i % 13], int4range(i, i + 9), 's' || i FROM generate_series(1, 1500) i;
UPDATE t SET spare = 1 WHERE id % 9 = 0;
CREATE FUNCTION searches() RETURNS SETOF text LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    scan text;
    search text;
BEGIN
    FOREACH scan IN ARRAY '{indexscan, indexonlyscan, bitmapscan}'::text[] LOOP
        PERFORM set_config('enable_indexscan', (scan <> 'bitmapscan')::text, true),
                set_config('enable_indexonlyscan', (scan = 'indexonlyscan')::text, true),
                set_config('enable_bitmapscan', (scan = 'bitmapscan')::text, true);
        FOREACH search IN ARRAY ARRAY[
            'id, n FROM t WHERE id > 700', '* FROM t WHERE n = 9', '* FROM t WHERE a @> ''{3}''',
            'r FROM t WHERE r && ''[500,900)''', 's FROM t WHERE s ^@ ''s1''', 'n FROM t WHERE n < 9 AND id % 2 = 0',
            '* FROM t WHERE upper(s) > ''S7''', '* FROM t WHERE spare = 1', 'FROM t WHERE id < 900 OR n = 3'] LOOP
            RETURN QUERY EXECUTE format('SELECT (count(*), sum(hashtext(q::text)))::text FROM (SELECT %s) q', search);
        END LOOP;
    END LOOP;
END $$;

CREATE UNIQUE INDEX t_id ON t (id) INCLUDE (n);
CREATE INDEX ON t USING hash (n);
CREATE INDEX ON t USING gin (a);
CREATE INDEX ON t USING gist (r);
CREATE INDEX CONCURRENTLY ON t USING spgist (s);
CREATE INDEX CONCURRENTLY ON t (n) WHERE id % 2 = 0;
CREATE INDEX ON t (upper(s));
CREATE INDEX ON t USING brin (spare);
CREATE UNIQUE INDEX ON t ((nullif(least(id, 1499), 0))); -- fails
VACUUM t;
SELECT searches();
TABLE trees_are_whole;

DELETE FROM t WHERE id % 3 = 0;
UPDATE t SET n = n + 1, s = s || '!' WHERE id % 7 = 1;
SELECT searches();

VACUUM t;
INSERT INTO t SELECT -id, n, a, r, s FROM t WHERE id % 2 = 0;
DELETE FROM t WHERE id = 701;
SELECT searches();
TABLE trees_are_whole;

REINDEX TABLE t;
REINDEX INDEX CONCURRENTLY t_id;
SELECT searches();
SELECT bt_index_parent_check('t_id', heapallindexed => true, rootdescend => true);
