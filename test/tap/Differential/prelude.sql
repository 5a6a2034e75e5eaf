-- What a story starts from. The variable "method" is holo, or twin, which is heap by another name.
-- With the variable "foreign", the table that a story allows to be a foreign table is one.
\set ON_ERROR_STOP on
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
DROP SCHEMA IF EXISTS story CASCADE;
CREATE SCHEMA story;
CREATE EXTENSION IF NOT EXISTS amcheck;
CREATE EXTENSION IF NOT EXISTS dblink;
DROP ACCESS METHOD IF EXISTS twin;
CREATE ACCESS METHOD twin TYPE TABLE HANDLER heap_tableam_handler;
SELECT format('CREATE SERVER IF NOT EXISTS lake FOREIGN DATA WRAPPER holo_s3
               OPTIONS (endpoint %L, object_size ''1MB'', keep_deleted ''1 s'')',
              'file://' || current_setting('data_directory') || '/lake') \gexec
SELECT CASE WHEN :{?foreign} THEN 'FOREIGN' ELSE '' END AS kind,
       CASE WHEN :{?foreign} THEN 'SERVER lake' ELSE '' END AS server \gset
SET search_path = story, public;
SET default_table_access_method = :method;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET min_parallel_index_scan_size = 0;

CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');

-- Mostly short, but some are compressed in line, and some are stored out of line.
CREATE DOMAIN document AS text;
CREATE FUNCTION document(n int) RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN CASE n % 400
        WHEN 150 THEN repeat(n::text, 3000)
        WHEN 151 THEN (SELECT string_agg(md5((n + i)::text), '') FROM generate_series(1, 150) i)
        ELSE 'd' || n END;
END $$;

CREATE TABLE notes (operation text, old int, new int);
CREATE FUNCTION note_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO notes VALUES (TG_OP, hashtext(OLD::text), hashtext(NEW::text));
    RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
END $$;
CREATE FUNCTION note_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO notes SELECT TG_OP, hashtext(gone::text) FROM gone;
    RETURN NULL;
END $$;

CREATE FUNCTION holo_leaves() RETURNS SETOF regclass LANGUAGE sql AS $$
    SELECT c.oid FROM pg_class c JOIN pg_am a ON a.oid = relam
    WHERE amname = 'holo' AND relkind = 'r' AND pg_table_is_visible(c.oid)
$$;

CREATE PROCEDURE set_option(name text, value text) LANGUAGE plpgsql AS $$
DECLARE
    leaf regclass;
BEGIN
    FOR leaf IN SELECT l FROM holo_leaves() l WHERE l::text ~ '^t\d?$' LOOP
        EXECUTE format('ALTER TABLE %s SET (%I = %L)', leaf, name, value);
    END LOOP;
END $$;

CREATE PROCEDURE move(leaf regclass, tier text) LANGUAGE plpgsql AS $$
BEGIN
    IF leaf NOT IN (SELECT holo_leaves()) THEN
        RETURN;
    ELSIF tier = 'cold' THEN
        CALL holo.move_to_cold(leaf, 'lake');
    ELSE
        CALL holo.move_to_hot(leaf);
    END IF;
END $$;

CREATE VIEW damage AS
    SELECT damage::text FROM holo_leaves() leaf, holo.verify(leaf) damage
    UNION ALL
    SELECT NULL FROM (SELECT indexrelid FROM holo_leaves() leaf JOIN pg_index ON indrelid = leaf
                          JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
                      WHERE amname = 'btree' AND indisvalid OFFSET 0) trees
    WHERE bt_index_check(indexrelid, heapallindexed => true) IS NULL;

-- A digest of a statement's rows under the settings of this session, or its error's code.
CREATE FUNCTION ask_second_session(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    answer text;
BEGIN
    PERFORM dblink_exec('second', 'SAVEPOINT s;' || string_agg(format('SET %s = %L', name, setting), ';'))
    FROM pg_settings WHERE source = 'session' AND name ~ '^(enable_|holo\.|work_mem)|parallel';
    BEGIN
        SELECT digest INTO answer FROM dblink('second', format(
            'WITH q AS MATERIALIZED (%s) SELECT (count(*), sum(hashtext(q::text))) FROM q', statement)) d (digest text);
    EXCEPTION WHEN OTHERS THEN
        answer := CASE WHEN SQLSTATE LIKE '40%' OR SQLSTATE LIKE '23%' THEN 'conflict' ELSE SQLSTATE END;
    END;
    PERFORM dblink_exec('second', 'ROLLBACK TO s; RELEASE s');
    RETURN answer;
END $$;

SELECT dblink_connect('second', format(
    'host=%L port=%s dbname=%L user=%L application_name=second options=-csearch_path=story',
    :'HOST', :PORT, :'DBNAME', :'USER')) \gset
\set ON_ERROR_STOP off
