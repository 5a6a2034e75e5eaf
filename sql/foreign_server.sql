\set ECHO none
-- The server lake, on a folder that goes when the cluster does.
SELECT format('CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint %L)',
              'file://' || current_setting('data_directory') || '/test_lake') \gexec

-- The table that has a foreign table's rows.
CREATE FUNCTION pg_temp.companion(foreign_table regclass) RETURNS regclass LANGUAGE sql AS $$
    SELECT objid FROM pg_depend JOIN pg_class ON oid = objid
    WHERE classid = 'pg_class'::regclass AND refobjid = foreign_table AND relkind = 'r'
$$;

-- A statement's error, with no table's id in it. In the statement, @ stands for t's companion.
CREATE FUNCTION pg_temp.error(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE replace(statement, '@', coalesce(pg_temp.companion(to_regclass('t'))::text, ''));
    RETURN 'none';
EXCEPTION WHEN OTHERS THEN
    RETURN regexp_replace(SQLERRM, '_holo_[0-9a-f]{12}', '_holo_ID', 'g');
END $$;
\set ECHO all
