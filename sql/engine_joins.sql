-- Joins, subqueries and set operations: errors, rights and ways in. tap/joins checks the answers.
\i sql/engine_helpers.sql
SET search_path = col, public;
CALL on_both($$
    CREATE TABLE a (id int, x int, note text) USING holo;
    CREATE TABLE b (id int, y int, price numeric) USING holo;
    INSERT INTO a SELECT i, i % 5, 'a' || i FROM generate_series(1, 20) i;
    INSERT INTO b VALUES (1, 1, 1.0), (2, 2, 1.00), (3, 4, 2), (5, 5, NULL), (90, 0, 0), (91, 1, 0),
                         (91, 2, 0);
    CREATE VIEW ratios AS SELECT a.id, x, 100 / x AS ratio FROM a JOIN b USING (id);
    CREATE SEQUENCE calls
$$);
SELECT holo.flush('a'), holo.flush('b') \gset

EXPLAIN (COSTS OFF) SELECT x, count(*) FROM a JOIN b USING (id) WHERE y > 0 GROUP BY x;

-- Rows that heap would not compute must not fail.
SELECT same('SELECT * FROM a LEFT JOIN (SELECT id, 100 / y FROM b) s USING (id)');
SELECT same('SELECT * FROM a LEFT JOIN (SELECT id, coalesce(y, 1), 2 FROM b) s USING (id)');
SELECT same('SELECT * FROM a FULL JOIN b ON x = 4 / y WHERE y > 0');
SELECT same('SELECT * FROM (SELECT x FROM a EXCEPT SELECT y FROM b) s WHERE 100 / x > 0');
SELECT same('SELECT * FROM a WHERE 100 / (SELECT sum(y) FROM b WHERE b.id = a.id) > 30');
SELECT same('SELECT * FROM a WHERE x = 4 / (SELECT sum(y) FROM b WHERE b.id = a.id)');
SELECT same('SELECT id, (SELECT y FROM b WHERE b.id = a.id) FROM a');
SELECT same('SELECT id, CASE WHEN x > 9 THEN (SELECT y FROM b) END FROM a JOIN b USING (id)');
SELECT same('SELECT * FROM ratios WHERE x <> 0');
SELECT same('SELECT array_agg(ratio ORDER BY id) FROM ratios WHERE x <> 0', 'on');
SELECT same('SELECT array_agg(id ORDER BY id) FROM ratios', 'on');
SELECT same('SELECT array_agg(CASE WHEN x <> 0 THEN ratio END ORDER BY r.id) FROM ratios r, b', 'on');
SELECT same('UPDATE a SET note = note FROM ratios r WHERE r.id = a.id AND r.x <> 0 RETURNING ratio', 'on');
SELECT same('SELECT id FROM (WITH w AS MATERIALIZED (TABLE a)
                             SELECT id, (SELECT id FROM w WHERE x = y) AS one FROM b) s', 'on');
SELECT same($$SELECT * FROM (SELECT price FROM b WHERE id = 1 EXCEPT SELECT price FROM b WHERE id = 2) s
              WHERE price::text = '1.0'$$, 'on');
SELECT same('SELECT id FROM a WHERE EXISTS (SELECT 1 / 0 FROM b WHERE b.id = a.id GROUP BY y)');
SELECT same('WITH w AS MATERIALIZED (SELECT 1 / y AS n FROM b)
             SELECT id > 0 OR id IN (SELECT n FROM w) FROM a', 'on');
SELECT same('WITH RECURSIVE powers (n) AS (SELECT 1 UNION ALL SELECT n * 2 FROM powers)
             SELECT n FROM powers WHERE n NOT IN (SELECT id FROM a) LIMIT 3', 'on');

-- Those that it would compute must.
SELECT same('SELECT * FROM ratios');
SELECT same('SELECT id, (SELECT y FROM b WHERE b.id = a.id + 90) FROM a', 'on');
SELECT same('SELECT id, (SELECT id FROM a WHERE x = y) FROM b');
SELECT same('SELECT * FROM a FULL JOIN b ON x < y', 'on');
SELECT same('SELECT * FROM a, b LIMIT -1');

-- What PostgreSQL would hash is not left to a search of every pair.
SET holo.enable_vectorized = require;
SELECT * FROM a JOIN b ON x::bit(4) = y::bit(4);
RESET holo.enable_vectorized;

-- Volatile functions are called as often.
SELECT nextval('calls') FROM a, b OFFSET 139;
SELECT nextval('calls');
SELECT x + (SELECT nextval('calls')) AS n FROM a, b ORDER BY n LIMIT 1;
SELECT n FROM (SELECT nextval('calls') AS n FROM a) s WHERE n NOT IN (SELECT id FROM b) LIMIT 1;
SELECT nextval('calls');

-- Results keep their modifiers and collations.
CREATE TABLE made AS
    SELECT x::numeric(5, 2), min(note)::varchar(7) COLLATE "C" AS least FROM a, b GROUP BY 1;
CREATE TABLE made_of_sets AS SELECT x::char(3) FROM a UNION SELECT y::char(3) FROM b;
SELECT format_type(atttypid, atttypmod), attcollation::regcollation FROM pg_attribute
WHERE attrelid IN ('made'::regclass, 'made_of_sets'::regclass) AND attnum > 0 ORDER BY attrelid, attnum;

-- Every way in reaches the engine.
SET holo.enable_vectorized = require;
SET plan_cache_mode = force_generic_plan;
CREATE FUNCTION scaled(int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT $1 * 2';
PREPARE total(int) AS SELECT sum(scaled(x + y)) FROM a JOIN b USING (id) WHERE id <= $1;
EXECUTE total(2);
EXECUTE total(NULL);
CREATE OR REPLACE FUNCTION scaled(int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT $1 * 3';
EXECUTE total(2);
BEGIN;
ALTER TABLE b ALTER y TYPE smallint;
EXECUTE total(2);
DECLARE pairs SCROLL CURSOR WITH HOLD FOR SELECT id, x, y FROM a JOIN b USING (id) ORDER BY id;
INSERT INTO b VALUES (4, 4, 4);
FETCH 2 FROM pairs;
FETCH PRIOR FROM pairs;
COMMIT;
FETCH ALL FROM pairs;
CLOSE pairs;
CREATE FUNCTION partners(least_x int) RETURNS SETOF int LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT id FROM a WHERE x >= least_x AND id IN (SELECT id FROM b) ORDER BY id;
END $$;
SELECT n, ARRAY(SELECT partners(n)) FROM generate_series(3, 5) n;
INSERT INTO made SELECT x, note FROM a JOIN b USING (id) WHERE y = 1 RETURNING *;
COPY (SELECT x FROM a INTERSECT SELECT id FROM b ORDER BY 1) TO STDOUT;
RESET holo.enable_vectorized;
DELETE FROM b WHERE id = 4;

-- A region is run again for each value of a WITH query around it.
SELECT same($$SELECT (WITH own AS MATERIALIZED (SELECT a.x),
                           pairs AS MATERIALIZED (SELECT id FROM own JOIN b ON y = x)
                      SELECT count(*) FROM pairs p, pairs q) FROM a$$, 'on');

-- References to WITH queries hold when PostgreSQL merges a level above the region.
SELECT same($$WITH w AS MATERIALIZED (TABLE b)
              SELECT array_agg(n ORDER BY n)
              FROM (SELECT (SELECT max(x + (SELECT min(y) FROM w)) FROM a JOIN w USING (id)) AS n,
                           (SELECT id FROM w WHERE y < x LIMIT 0)
                    FROM a) s$$, 'on');

-- Privileges.
CREATE ROLE regress_joiner;
GRANT USAGE ON SCHEMA col TO PUBLIC;
GRANT SELECT (id, x) ON a TO PUBLIC;
CREATE VIEW shown AS SELECT id, y FROM b;
CREATE VIEW hidden AS SELECT id, x FROM a;
CREATE VIEW hidden_union AS SELECT id FROM a UNION SELECT id FROM b;
CREATE VIEW hidden_barrier WITH (security_barrier) AS SELECT id FROM a JOIN b USING (id);
CREATE VIEW invoked WITH (security_invoker) AS SELECT id, y FROM b;
GRANT SELECT ON shown, invoked TO regress_joiner;
CREATE FUNCTION private(int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT $1';
REVOKE ALL ON FUNCTION private FROM PUBLIC;
SET ROLE regress_joiner;
SELECT count(*) FROM a JOIN shown USING (id);
SELECT note FROM a JOIN shown USING (id);
SELECT count(*) FROM a JOIN b USING (id);
SELECT count(*) FROM a JOIN hidden USING (id);
SELECT count(*) FROM a JOIN invoked USING (id);
SELECT count(*) FROM a WHERE EXISTS (SELECT FROM hidden h WHERE h.id = a.id);
SELECT count(*) FROM a, b WHERE false;
SELECT x FROM a UNION SELECT x FROM hidden;
SELECT count(*) FROM hidden_union;
SELECT count(*) FROM hidden_barrier;
SELECT count(*) FROM hidden_barrier, a;
SELECT count(*) FROM ratios;
SELECT array_agg(x) FROM a JOIN hidden USING (x);
WITH w AS (SELECT * FROM hidden) SELECT count(*) FROM w, w v;
SELECT count(*) FROM a JOIN shown ON private(x + y) = 2;
EXECUTE total(2);
PREPARE through_view AS SELECT count(*) FROM a JOIN shown USING (id);
EXECUTE through_view;
SET ROLE pg_monitor;
EXECUTE through_view;
RESET ROLE;

-- No function sees a row that a policy or a barrier hides, in a plan of another role's either.
CREATE FUNCTION peek(int) RETURNS bool LANGUAGE plpgsql IMMUTABLE COST 0.0001 AS $$
BEGIN
    ASSERT $1 IS DISTINCT FROM 0, 'leaked';
    RETURN true;
END $$;
CREATE VIEW guarded WITH (security_barrier) AS SELECT a.id, x FROM a JOIN b USING (id) WHERE x + y <> y;
GRANT SELECT ON b, guarded TO regress_joiner;
ALTER TABLE a ENABLE ROW LEVEL SECURITY;
CREATE POLICY partnered ON a USING (x IN (SELECT y FROM b WHERE y > 0));
EXECUTE total(5);
SET ROLE regress_joiner;
EXECUTE total(5);
SELECT count(*) FROM b JOIN a ON a.id = b.id AND peek(x) AND 1 / x >= 0;
SELECT count(*) FROM b LEFT JOIN a ON 5 / x = y;
SELECT count(*) FROM b WHERE y IN (SELECT x FROM a WHERE peek(x));
SELECT count(*) FROM (SELECT y FROM b WHERE y > 0 UNION ALL SELECT x FROM a) s WHERE peek(y);
SELECT count(*) FROM guarded JOIN b USING (id) WHERE peek(x) AND 1 / x >= 0;
SET row_security = off;
EXECUTE total(5);
RESET ROLE;
DROP OWNED BY regress_joiner;
DROP ROLE regress_joiner;

-- An output that nobody reads raises no error.
SELECT count(*) FROM (SELECT x FROM (SELECT x, 1 / 0 FROM a, b) s) q;
