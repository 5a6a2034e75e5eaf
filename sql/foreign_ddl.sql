-- A companion follows its foreign table, and offers no way round it.
\i sql/storage_twins.sql
\i sql/foreign_server.sql
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TABLE h (id int, gone text, n int, m mood, word text);
CREATE FOREIGN TABLE t (id int, gone text, n int, m mood, word text) SERVER lake OPTIONS (path 'ddl');
SELECT pg_temp.twins($$INSERT INTO @ SELECT i, 'x', i % 7, 'low', i::text FROM generate_series(1, 3000) i$$);

-- Each statement meets cold rows and new ones.
CREATE FUNCTION pg_temp.alter(change text) RETURNS text LANGUAGE sql AS $$
    SELECT pg_temp.twins('ALTER TABLE @ ' || change) || ', ' || pg_temp.agree('SELECT to_jsonb(@) FROM @')
$$;
SELECT unnest(ARRAY['SELECT holo.flush(''t'')',
                    'SELECT pg_temp.twins(''UPDATE @ SET id = id WHERE id < 5'')',
                    format('SELECT pg_temp.alter(%L)', change)])
FROM unnest(ARRAY[
    'ADD five int DEFAULT 5',
    'ADD first int DEFAULT 1, ALTER first SET DEFAULT 2, ADD unset int, ALTER unset SET DEFAULT 3',
    'DROP gone, ADD gone float8 DEFAULT ''0.30000000000000004''',
    'RENAME n TO "N ""n"""',
    'ALTER id TYPE bigint, ALTER five TYPE numeric(6, 2)',
    'ALTER word TYPE int USING word::int + first',
    'ADD sum bigint GENERATED ALWAYS AS (id + word) STORED',
    'ADD required int NOT NULL',
    'ALTER m TYPE int',
    'ALTER unset SET NOT NULL',
    'ALTER five SET NOT NULL',
    'ADD CHECK (id < 3000)',
    'ADD CONSTRAINT later CHECK (id < 3000) NOT VALID',
    'ADD CHECK (id > 0)',
    'VALIDATE CONSTRAINT later']) change \set ECHO none \gexec \set ECHO all
SELECT pg_temp.twins('ALTER TABLE @ DROP CONSTRAINT later, ADD number serial');
SELECT pg_temp.twins($$COPY @ (id) FROM PROGRAM 'seq 4001 7000'$$);
DROP TYPE mood CASCADE;
SELECT pg_temp.agree('SELECT to_jsonb(@) - ''number'' FROM @'), pg_temp.agree('SELECT number FROM @');

-- Name, schema and owner.
CREATE ROLE regress_owner;
CREATE ROLE regress_reader;
CREATE SCHEMA elsewhere;
ALTER FOREIGN TABLE t RENAME TO a_name_that_is_as_long_as_any_table_s_name_can_be_in_postgresql;
ALTER FOREIGN TABLE a_name_that_is_as_long_as_any_table_s_name_can_be_in_postgresql RENAME TO u;
ALTER FOREIGN TABLE u SET SCHEMA elsewhere;
ALTER FOREIGN TABLE elsewhere.u OWNER TO regress_owner;
SELECT relname ~ '^u_holo_', relnamespace::regnamespace, relowner::regrole
FROM pg_class WHERE oid = pg_temp.companion('elsewhere.u');
ALTER FOREIGN TABLE elsewhere.u SET SCHEMA public;
ALTER FOREIGN TABLE u RENAME TO t;
SELECT pg_temp.agree('SELECT id FROM @');

-- Only who may read the whole foreign table may read its companion, and only the owner may write.
CREATE FUNCTION pg_temp.rights() RETURNS text LANGUAGE sql AS $$
    SELECT concat_ws(' ', has_any_column_privilege('regress_reader', pg_temp.companion('t'), 'SELECT'),
        has_table_privilege('regress_reader', pg_temp.companion('t'), 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER'))
$$;
GRANT SELECT (id), INSERT ON t TO regress_reader;
SELECT pg_temp.rights();
SET ROLE regress_reader;
SELECT count(id) FROM t;
SELECT sum(five) FROM t;
COPY t TO STDOUT;
DELETE FROM t;
COPY t (id, number) FROM STDIN;
1	1
\.
SELECT count(id) FROM t;
SELECT pg_temp.error('TABLE @');
RESET ROLE;
GRANT ALL ON ALL TABLES IN SCHEMA public TO regress_reader;
SELECT pg_temp.rights();
REVOKE SELECT ON t FROM regress_reader;
SELECT pg_temp.rights();
SELECT pg_temp.error('GRANT ALL ON @ TO PUBLIC'), pg_temp.rights();
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO regress_reader;
CREATE FOREIGN TABLE second (a int) SERVER lake;
REVOKE ALL ON second FROM regress_reader;
SELECT has_table_privilege('regress_reader', pg_temp.companion('second'), 'SELECT, INSERT');
ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM regress_reader;
SELECT pg_temp.error(statement) FROM unnest(ARRAY[
    'ALTER TABLE @ ADD extra int', 'ALTER TABLE @ RENAME id TO key', 'ALTER TABLE @ RENAME TO mine',
    'ALTER TABLE @ SET SCHEMA elsewhere', 'ALTER TABLE @ SET ACCESS METHOD heap',
    'CREATE INDEX ON @ (id)']) statement;

-- Servers, paths and options.
SET ROLE regress_owner;
SELECT pg_temp.error('ALTER FOREIGN TABLE t OPTIONS (SET path ''other'')');
SELECT pg_temp.error($$SELECT holo.import_table('x', 'lake', 'ddl/')$$);
RESET ROLE;
SELECT format('CREATE SERVER alias FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint %L)', option_value)
FROM pg_foreign_server, pg_options_to_table(srvoptions) WHERE option_name = 'endpoint'
\set ECHO none \gexec \set ECHO all
SELECT pg_temp.error(statement) FROM unnest(ARRAY[
    'CREATE FOREIGN TABLE x (a int) SERVER lake OPTIONS (path ''ddl/'')',
    'CREATE FOREIGN TABLE x (a int) SERVER alias OPTIONS (path ''ddl'')',
    'CREATE FOREIGN TABLE x (a int) SERVER lake OPTIONS (path ''../ddl'')',
    'CREATE FOREIGN TABLE x (a int) SERVER lake OPTIONS (path ''/tmp'')',
    'CREATE FOREIGN TABLE x (a int) SERVER lake OPTIONS (folder ''x'')',
    'CREATE FOREIGN TABLE x (a int) SERVER lake OPTIONS (id ''1'')',
    'CREATE FOREIGN TABLE x (a int) SERVER lake OPTIONS (format ''csv'', path ''x'')',
    'CREATE FOREIGN TABLE x (a int) SERVER lake OPTIONS (format ''parquet'')',
    'CREATE FOREIGN TABLE x (a int OPTIONS (field_id ''0'')) SERVER lake',
    'CREATE FOREIGN TABLE pg_temp.x (a int) SERVER lake',
    'ALTER FOREIGN TABLE t OPTIONS (SET path ''other'')',
    'ALTER FOREIGN TABLE t OPTIONS (DROP id, ADD format ''parquet'')',
    'SELECT holo.import_table(''x'', ''lake'', ''a/../../b'')',
    'SELECT holo.import_table(''x'', ''lake'', ''nothing/*.parquet'')']) statement;

-- A table that has lost its companion says so, rather than seem empty.
SELECT pg_temp.error('DROP TABLE @'), pg_temp.error('TABLE t');
TRUNCATE t;
SELECT count(*) FROM t;
DROP FOREIGN TABLE t, second;
SELECT count(*) FROM pg_class WHERE relname ~ '_holo_[0-9a-f]{12}$';
CREATE FOREIGN TABLE t (a int) SERVER lake OPTIONS (path 'ddl/');
SELECT count(*) FROM t;
DROP OWNED BY regress_owner, regress_reader;
DROP ROLE regress_owner, regress_reader;
