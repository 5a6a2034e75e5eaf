-- COPY FROM into holo tables, against heap twins.
SET client_min_messages = warning;
SET DateStyle = ISO;

-- Runs the statements and then the query, with one access method, and undoes it all.
CREATE FUNCTION outcome(method text, statements text, query text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    answer text;
    detail text;
    context text;
BEGIN
    PERFORM set_config('default_table_access_method', method, true);
    EXECUTE statements;
    EXECUTE query INTO answer;
    RAISE SQLSTATE 'UNDO1';
EXCEPTION
    WHEN SQLSTATE 'UNDO1' THEN
        RETURN answer;
    WHEN OTHERS THEN
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, context = PG_EXCEPTION_CONTEXT;
        RETURN format(E'%s %s\n%s %s', SQLSTATE, substring(context FROM 'COPY \w+, line[^\n]*'),
                      SQLERRM, detail);
END $$;

-- The first line of the outcome if the twins agree, and both outcomes if not.
CREATE FUNCTION twins(statements text, query text DEFAULT NULL) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN heap = holo THEN split_part(holo, E'\n', 1)
                ELSE format('heap: %s, but holo: %s', heap, holo) END
    FROM coalesce(query, $q$SELECT count(*) || E' rows\n' || sum(hashtext(t::text)) FROM t$q$) q,
         outcome('heap', statements, q) heap, outcome('holo', statements, q) holo
$$;
\pset tuples_only on
\pset format unaligned

-- Large loads make full segments, in the order of the input. Small ones go to the memtable.
CREATE TABLE loaded (k int) USING holo;
COPY loaded FROM PROGRAM 'seq 100';
SELECT segments FROM holo.tables WHERE relation = 'loaded'::regclass;
TRUNCATE loaded;
COPY loaded FROM PROGRAM 'seq 400000';
SELECT rows FROM holo.segments WHERE relation = 'loaded'::regclass ORDER BY number;
SELECT count(*) FROM unnest(ARRAY(SELECT k FROM loaded)) WITH ORDINALITY r (k, place) WHERE k = place;

-- The clustering key orders each segment, and indexes find the rows there.
CREATE TABLE clustered (k int PRIMARY KEY) USING holo WITH (clustering_key = 'k desc');
COPY clustered FROM PROGRAM 'seq 5000';
SELECT k FROM clustered LIMIT 2;
SET enable_seqscan = off;
SELECT count(*) FROM generate_series(1, 5000) i
WHERE (SELECT clustered::text FROM clustered WHERE k = i) = format('(%s)', i);
RESET enable_seqscan;

-- Foreign keys are checked in the order of the input, however the rows are stored.
CREATE TABLE referring (k int REFERENCES clustered, v int GENERATED ALWAYS AS (hashint4(k)) STORED)
USING holo WITH (clustering_key = 'v');
COPY referring FROM PROGRAM 'seq 9000';
COPY referring FROM PROGRAM 'seq 5000';
SELECT count(DISTINCT k) FROM referring;

-- Keys hold against loaded rows, before and after compaction, and a failed load leaves nothing.
CREATE TABLE keyed (k int PRIMARY KEY) USING holo;
COPY keyed FROM PROGRAM 'seq 50000';
COPY keyed FROM PROGRAM 'seq 50000';
SELECT holo.compact('keyed');
COPY keyed FROM PROGRAM 'seq 60000 -1 1';
COPY keyed FROM PROGRAM 'seq 50001 200000; echo x';
SELECT count(*) FROM keyed;

-- The first bad row is reported, though its index entry is made long after it is read.
SELECT twins($$CREATE TABLE t (k int UNIQUE);
    COPY t FROM PROGRAM 'seq 5000; echo 7; seq 5001 9000; echo x'$$);
SELECT twins($$CREATE TABLE t (k int UNIQUE CHECK (k < 9000));
    COPY t FROM PROGRAM 'seq 5000; echo 7; seq 5001 9000'$$);
SELECT twins($$CREATE TABLE t (k int UNIQUE); COPY t FROM PROGRAM 'seq 5000; echo 7; echo x'$$);
SELECT twins($$CREATE TABLE t (k int UNIQUE, id uuid DEFAULT gen_random_uuid());
    COPY t (k) FROM PROGRAM 'seq 5000; echo 7; echo x'$$);
SELECT twins($$CREATE TABLE t (k int UNIQUE) PARTITION BY RANGE (k);
    CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (100);
    CREATE TABLE high PARTITION OF t DEFAULT;
    COPY t FROM PROGRAM 'seq 200; echo 7; seq 201 3000; echo 300; seq 3001 140000'$$);

-- Constraints and indexes of other kinds.
SELECT twins($$CREATE TABLE t (k int NOT NULL); COPY t FROM PROGRAM 'seq 5000; echo' CSV$$);
SELECT twins($$CREATE TABLE t (k int, v int NOT NULL); COPY t (k) FROM PROGRAM 'seq 5000'$$);
SELECT twins($$CREATE TABLE t (k int); CREATE UNIQUE INDEX ON t ((k % 3000)) WHERE k > 10;
    COPY t FROM PROGRAM 'seq 5000'$$);
SELECT twins($$CREATE TABLE t (k int, EXCLUDE (k WITH =));
    COPY t FROM PROGRAM 'seq 5000; echo 9'$$);
SELECT twins($$CREATE TABLE t (k int UNIQUE DEFERRABLE); COPY t FROM PROGRAM 'seq 5000; echo 9'$$);
SELECT twins($$CREATE TABLE t (k int UNIQUE INITIALLY DEFERRED);
    COPY t FROM PROGRAM 'seq 5000; echo 5001; echo 5001';
    DELETE FROM t WHERE k = 5001; SET CONSTRAINTS ALL IMMEDIATE$$);
SELECT twins(format($$CREATE TABLE p (k int PRIMARY KEY); COPY p FROM PROGRAM 'seq 3000';
    CREATE TABLE t (k int REFERENCES p); COPY t FROM PROGRAM 'seq %s'$$, last))
FROM (VALUES (3000), (3001)) lasts (last);

-- Defaults, generated columns, domains and WHERE.
SELECT twins($$CREATE TABLE t (id serial, n int GENERATED ALWAYS AS IDENTITY (START 5), k int,
        d text DEFAULT 'd', g int GENERATED ALWAYS AS (k * 2) STORED);
    COPY t (k) FROM PROGRAM 'seq 9000' WHERE k % 3 = 0$$);
SELECT twins($$CREATE DOMAIN given AS int NOT NULL; CREATE TABLE t (k given);
    COPY t FROM PROGRAM 'seq 50; echo' CSV$$);
SELECT twins($$CREATE TABLE t (k int, earlier int);
    CREATE FUNCTION so_far() RETURNS int LANGUAGE plpgsql
        AS 'BEGIN RETURN (SELECT count(*) FROM t); END';
    ALTER TABLE t ALTER earlier SET DEFAULT so_far(); COPY t (k) FROM PROGRAM 'seq 50'$$,
    'SELECT max(earlier) FROM t');
SELECT twins($$CREATE TABLE t (); COPY t FROM PROGRAM 'seq 3000 | tr -d 0-9'$$);

-- Triggers fire in the same order, and see the same rows.
CREATE TABLE fired (id serial, what text) USING heap;
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO fired (what) VALUES (concat(TG_NAME, NEW, ':',
        CASE WHEN TG_LEVEL = 'STATEMENT' OR TG_WHEN = 'BEFORE' THEN (SELECT count(*) FROM t) END));
    IF TG_NAME = 'last' THEN
        INSERT INTO fired (what) SELECT sum(k) FROM added;
    END IF;
    RETURN NEW;
END $$;
\set fired 'SELECT string_agg(what, $$ $$ ORDER BY id) FROM fired'
SELECT twins($$CREATE TABLE t (k int);
    CREATE TRIGGER first BEFORE INSERT ON t EXECUTE FUNCTION note();
    CREATE TRIGGER each AFTER INSERT ON t FOR EACH ROW WHEN (NEW.k % 1000 = 0)
        EXECUTE FUNCTION note();
    CREATE TRIGGER last AFTER INSERT ON t REFERENCING NEW TABLE added EXECUTE FUNCTION note();
    COPY t FROM PROGRAM 'seq 3000'$$, :'fired');

-- Partitions of other layouts and kinds, and one whose trigger looks at the rows so far.
\set partitions 'CREATE TABLE t (k int, v text DEFAULT $v$v$v$) PARTITION BY RANGE (k);'
\set partitions :partitions 'CREATE TABLE turned (v text, k int);'
\set partitions :partitions 'ALTER TABLE t ATTACH PARTITION turned FOR VALUES FROM (0) TO (3000);'
\set partitions :partitions 'CREATE TABLE watched PARTITION OF t FOR VALUES FROM (3000) TO (3002);'
\set partitions :partitions 'CREATE TABLE old PARTITION OF t FOR VALUES FROM (3002) TO (6000)'
\set partitions :partitions ' USING heap; CREATE UNIQUE INDEX ON t (k);'
SELECT twins(:'partitions' || $$COPY t (k) FROM PROGRAM 'seq 5999'$$);
SELECT twins(:'partitions' || $$COPY t (k) FROM PROGRAM 'seq 6000'$$);
SELECT twins(:'partitions' || $$COPY turned (k) FROM PROGRAM 'seq 3000'$$);
SELECT twins(:'partitions' || $$
    CREATE TRIGGER early BEFORE INSERT ON watched FOR EACH ROW EXECUTE FUNCTION note();
    COPY t (k) FROM PROGRAM 'seq 5999'$$, :'fired');

-- Values longer than a chunk of input, or than the parser takes; rows that heap finds too wide.
SELECT twins(format($$CREATE TABLE t (v text);
    COPY t FROM PROGRAM 'seq 99; head -c %s /dev/zero | tr -c x x; seq 99'$$, length))
FROM (VALUES (1500000), (9000000)) lengths (length);
SELECT left(outcome('heap', statements, query), 5), left(outcome('holo', statements, query), 5)
FROM (VALUES (500), (1400)) counts (given),
     concat('SELECT count(*) FROM t') query,
     format($$CREATE TABLE t (%s);
        COPY t (%s) FROM PROGRAM 'for i in $(seq 99); do seq -s , %s; done' CSV$$,
        (SELECT string_agg(format('c%s int8', i), ',') FROM generate_series(1, 1500) i),
        (SELECT string_agg(format('c%s', i), ',') FROM generate_series(1, given) i), given)
     statements;

-- Local times around each change of the clocks.
SELECT twins(format($$SET LOCAL TimeZone = %L; CREATE TABLE t (at timestamptz);
    COPY t FROM PROGRAM 'for d in $(seq -w 31); do for m in 03 10 12; do
        seq -f "2011-$m-$d %%02g:30" 0 23; done; done'$$, zone))
FROM (VALUES ('America/New_York'), ('Europe/London'), ('Pacific/Apia'), ('UTC+3')) zones (zone);

-- FREEZE, read-only transactions, privileges and row-level security.
COPY keyed FROM PROGRAM 'seq 3000' (FREEZE);
BEGIN;
TRUNCATE keyed;
COPY keyed FROM PROGRAM 'seq 3000' (FREEZE);
COMMIT;
SELECT segment_rows FROM holo.tables WHERE relation = 'keyed'::regclass;
SELECT twins($$CREATE TABLE t (k int); SET LOCAL transaction_read_only = on;
    COPY t FROM PROGRAM 'seq 3000'$$);
SELECT twins($$CREATE TEMP TABLE t (k int); SET LOCAL transaction_read_only = on;
    COPY t FROM PROGRAM 'seq 3000'$$);
SELECT twins(format($$CREATE TABLE t (k int, v int); CREATE ROLE regress_loader; %s;
    SET LOCAL ROLE regress_loader; COPY t (k) FROM %s; RESET ROLE$$, setup, source))
FROM (VALUES
    ('GRANT INSERT ON t TO regress_loader', $$PROGRAM 'seq 9'$$),
    ('GRANT INSERT ON t TO regress_loader', $$'PG_VERSION'$$),
    ('GRANT pg_read_server_files TO regress_loader; GRANT INSERT (v) ON t TO regress_loader',
     $$'PG_VERSION'$$),
    ('GRANT pg_read_server_files TO regress_loader; GRANT INSERT (k) ON t TO regress_loader',
     $$'PG_VERSION'$$),
    ('GRANT pg_read_server_files TO regress_loader; GRANT INSERT ON t TO regress_loader;
      ALTER TABLE t ENABLE ROW LEVEL SECURITY', $$'PG_VERSION'$$)) cases (setup, source);

-- A source that fails.
SELECT twins($$CREATE TABLE t (k int); COPY t FROM PROGRAM 'seq 3000; exit 3'$$);
SELECT twins($$CREATE TABLE t (k int); COPY t FROM 'no such file'$$);

-- The statistics count loaded rows.
BEGIN;
CREATE TABLE counted (k int) USING holo;
COPY counted FROM PROGRAM 'seq 3000';
COPY counted FROM STDIN;
1
2
\.
SELECT n_tup_ins FROM pg_stat_xact_user_tables WHERE relid = 'counted'::regclass;
COMMIT;
