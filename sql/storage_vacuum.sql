-- VACUUM's options and limits, the counters that drive autovacuum, and CLUSTER's two methods.
\i sql/storage_twins.sql

CREATE FUNCTION pg_temp.counters() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT DISTINCT format('live %s, dead %s, inserted %s, updated %s, deleted %s, reltuples %s',
                           n_live_tup, n_dead_tup, n_tup_ins, n_tup_upd, n_tup_del, reltuples)
    FROM pg_stat_user_tables JOIN pg_class c ON c.oid = relid WHERE c.relname IN ('t', 'h')
$$;
\set counters 'SELECT FROM pg_stat_force_next_flush(); SELECT pg_temp.counters();'

-- One line means that heap's counters are the same.
CREATE TABLE t (id int PRIMARY KEY, n int) USING holo WITH (autovacuum_enabled = false);
CREATE TABLE h (id int PRIMARY KEY, n int) USING heap WITH (autovacuum_enabled = false);
COPY t (id) FROM PROGRAM 'seq 5000';
COPY h (id) FROM PROGRAM 'seq 5000';
SELECT pg_temp.twins('INSERT INTO @ SELECT generate_series(5001, 6000)');
BEGIN;
COPY t (id) FROM PROGRAM 'seq 10001 13000';
COPY h (id) FROM PROGRAM 'seq 10001 13000';
ROLLBACK;
:counters
SELECT pg_temp.twins('DELETE FROM @ WHERE id % 10 = 0');
SELECT pg_temp.twins('UPDATE @ SET id = -id WHERE id % 10 = 1');
SELECT holo.compact('t');
:counters

-- ANALYZE still counts what only the indexes remember, or autovacuum would never come.
ANALYZE t, h;
:counters
VACUUM t, h;
:counters

SELECT FROM pg_stat_reset();
SELECT pg_temp.agree('SELECT count(*) FROM @ WHERE n IS NULL');
SELECT pg_temp.agree('SELECT * FROM @ WHERE id = 12');
SELECT FROM pg_stat_force_next_flush();
SELECT DISTINCT seq_scan, seq_tup_read, idx_scan, idx_tup_fetch FROM pg_stat_user_tables
WHERE relname IN ('t', 'h');

-- INDEX_CLEANUP and TRUNCATE
CREATE FUNCTION pg_temp.index_entries() RETURNS real LANGUAGE sql
    AS $$ SELECT reltuples FROM pg_class WHERE relname = 't_pkey' $$;
INSERT INTO t SELECT generate_series(20001, 40000);
VACUUM (PARALLEL 2) t;
SELECT pg_relation_size('t') AS size, pg_temp.index_entries() \gset
DELETE FROM t WHERE id > 20000;
SELECT holo.flush('t');
VACUUM (INDEX_CLEANUP off, TRUNCATE off) t;
SELECT pg_relation_size('t') >= :size, pg_temp.index_entries() = :index_entries;
VACUUM t;
SELECT pg_temp.index_entries();

-- CLUSTER gives the same order by either method, with rows that only this transaction sees too.
SELECT pg_temp.twins('UPDATE @ SET n = hashint4(id)');
CREATE INDEX t_order ON t ((n % 1000) DESC, id);
CREATE FUNCTION pg_temp.is_ordered(condition text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    answer boolean;
BEGIN
    EXECUTE format('SELECT array(SELECT id FROM t WHERE %1$s)
                         = array(SELECT id FROM h WHERE %1$s ORDER BY n %% 1000 DESC, id)', condition)
    INTO answer;
    RETURN answer;
END $$;
SET enable_indexscan = off;
CLUSTER t USING t_order;
SELECT pg_temp.is_ordered('true'), pg_temp.agree();
BEGIN;
SELECT pg_temp.twins('UPDATE @ SET n = n / 2 WHERE id % 3 = 0');
CLUSTER t;
COMMIT;
SELECT pg_temp.is_ordered('id % 3 = 0'), pg_temp.is_ordered('id % 3 <> 0'), pg_temp.agree();
SELECT FROM pg_stat_force_next_flush();
SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = 't_order';
RESET enable_indexscan;
SET cpu_operator_cost = 0;
SET seq_page_cost = 1000;
SET random_page_cost = 0;
CLUSTER t;
RESET ALL;
SELECT pg_temp.is_ordered('true'), pg_temp.agree();
SELECT FROM pg_stat_force_next_flush();
SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = 't_order';
DROP TABLE t, h;
