-- What the twin tests call. On heap, none of it does anything.
CREATE SCHEMA twins;
GRANT USAGE ON SCHEMA twins TO PUBLIC;
SET search_path = twins;
CREATE EXTENSION amcheck;

CREATE VIEW holo_tables AS
    SELECT c.oid::regclass AS name, relkind FROM pg_class c JOIN pg_am a ON a.oid = relam
    WHERE amname = 'holo' AND relkind IN ('r', 'm') AND NOT pg_is_other_temp_schema(relnamespace)
        AND relnamespace::regnamespace::text <> 'holo';

CREATE PROCEDURE flush() LANGUAGE sql AS 'SELECT holo.flush(name) FROM holo_tables';
CREATE PROCEDURE compact() LANGUAGE sql AS 'SELECT holo.compact(name) FROM holo_tables';

CREATE PROCEDURE on_holo(statement text) LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('twins.place') <> 'heap' THEN
        EXECUTE statement;
    END IF;
END $$;

-- Tables take the two orientations with rows in turn.
CREATE SEQUENCE turns;
CREATE PROCEDURE reorient() LANGUAGE plpgsql AS $$
DECLARE
    relation regclass;
BEGIN
    FOR relation IN SELECT name FROM holo_tables JOIN pg_class ON oid = name
                    WHERE coalesce(reloptions::text, '') NOT LIKE '%orientation=row%' ORDER BY oid LOOP
        EXECUTE format('ALTER TABLE %s SET (orientation = %L)', relation,
                       CASE WHEN nextval('turns') % 3 = 0 THEN 'row,column' ELSE 'row' END);
    END LOOP;
END $$;

-- A lock leaves each flushed row with an anchor.
CREATE PROCEDURE place() LANGUAGE plpgsql AS $$
DECLARE
    place text := current_setting('twins.place');
    relation regclass;
    rows bigint;
    report record;
BEGIN
    ASSERT NOT EXISTS (SELECT FROM holo_tables, holo.verify(name));
    IF place IN ('heap', 'memtable') THEN
        RETURN;
    END IF;
    IF place = 'rows' THEN
        CALL reorient();
    END IF;
    CALL flush();
    COMMIT;
    FOR relation IN SELECT name FROM holo_tables WHERE relkind = 'r' LOOP
        EXECUTE format('SELECT FROM ONLY %s ', relation) || CASE place WHEN 'anchored' THEN 'FOR KEY SHARE' ELSE '' END;
        GET DIAGNOSTICS rows = ROW_COUNT;
        SELECT * INTO report FROM holo.table_report(relation);
        ASSERT rows <= CASE place WHEN 'anchored' THEN report.anchors ELSE report.segment_rows END;
    END LOOP;
END $$;

-- Stops a statement between reading a row and writing it, while another session holds lock 1.
CREATE FUNCTION pause() RETURNS bool LANGUAGE sql AS 'SELECT pg_advisory_xact_lock_shared(1) IS NOT NULL';

-- Whether each B-tree has every row of its table.
CREATE VIEW trees_are_whole AS
    SELECT bool_and(bt_index_check(c.oid, heapallindexed => true) IS NOT NULL)
    FROM pg_class c JOIN pg_am a ON a.oid = relam
    WHERE amname = 'btree' AND relkind = 'i' AND relnamespace::regnamespace::text = 'public';
