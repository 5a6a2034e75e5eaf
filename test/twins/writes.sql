-- Upserts, constraints, triggers, generated columns, privileges and moves between partitions.
CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n < 100), twice int GENERATED ALWAYS AS (n * 2) STORED,
                serial int GENERATED ALWAYS AS IDENTITY);
INSERT INTO t SELECT i, i FROM generate_series(1, 9) i;

INSERT INTO t VALUES (1, 10), (10, 10) ON CONFLICT (id) DO UPDATE SET n = t.n + excluded.n RETURNING *;
INSERT INTO t VALUES (2, 0), (11, 0) ON CONFLICT DO NOTHING RETURNING *;
INSERT INTO t VALUES (3, 0) ON CONFLICT (id) DO UPDATE SET n = 0 WHERE t.n > 50 RETURNING *;
INSERT INTO t VALUES (4, 0), (4, 1) ON CONFLICT (id) DO UPDATE SET n = 0; -- fails
INSERT INTO t VALUES (5, 0), (12, 0) ON CONFLICT (id) DO UPDATE SET n = 0 RETURNING id, xmax = 0;
UPDATE t SET n = 100 WHERE id = 6; -- fails

MERGE INTO t USING generate_series(7, 14) i ON id = i WHEN MATCHED AND i < 9 THEN DELETE
    WHEN MATCHED THEN UPDATE SET n = -n WHEN NOT MATCHED THEN INSERT VALUES (i, 0);
MERGE INTO t USING (VALUES (1), (1)) v (i) ON id = i WHEN MATCHED THEN DELETE; -- fails
DELETE FROM t WHERE id = 2 RETURNING *, tableoid::regclass;
SELECT id, n, twice FROM t ORDER BY id;

-- Foreign keys
CREATE TABLE child (plain int REFERENCES t, follows int REFERENCES t ON UPDATE CASCADE ON DELETE CASCADE,
                    nulled int REFERENCES t ON DELETE SET NULL, late int REFERENCES t INITIALLY DEFERRED);
INSERT INTO child VALUES (1, NULL, NULL, NULL), (NULL, 3, NULL, NULL), (NULL, 4, 5, 6), (NULL, 9, NULL, NULL);

INSERT INTO child VALUES (2); -- fails
UPDATE child SET plain = 2 WHERE plain = 1; -- fails
DELETE FROM t WHERE id = 1; -- fails
UPDATE t SET id = 101 WHERE id = 1; -- fails
UPDATE t SET id = 103 WHERE id = 3;
DELETE FROM t WHERE id IN (5, 9);
BEGIN;
DELETE FROM t WHERE id = 6;
COMMIT; -- fails
ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES t NOT VALID;
SELECT * FROM child ORDER BY follows;

-- Deferred and exclusion constraints
CREATE TABLE u (k int UNIQUE DEFERRABLE, r int4range, EXCLUDE USING gist (r WITH &&));
INSERT INTO u SELECT i, int4range(i * 10, i * 10 + 5) FROM generate_series(1, 400) i;

UPDATE u SET k = k + 1;

UPDATE u SET k = 3 WHERE k = 2; -- fails
INSERT INTO u VALUES (0, '[14,16)'); -- fails
INSERT INTO u VALUES (0, '[14,16)'), (0, '[15,16)') ON CONFLICT ON CONSTRAINT u_r_excl DO NOTHING;
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
INSERT INTO u VALUES (5), (6);
DELETE FROM u WHERE k = 5 AND r IS NOT NULL;
COMMIT; -- fails

-- Triggers
CREATE TABLE w AS SELECT i AS id, repeat(md5(i::text), i * i * 40) AS s FROM generate_series(1, 6) i;
CREATE VIEW v AS TABLE w;
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '% %: % to %', TG_NAME, TG_OP, md5(OLD::text), md5(NEW::text);
    IF TG_NAME = 'instead' THEN
        UPDATE w SET id = -id WHERE id = OLD.id;
    ELSIF TG_NAME = 'transition' THEN
        RAISE NOTICE '%', (SELECT sum(hashtext(s)) FROM old_rows);
    ELSIF TG_NAME = 'before' AND OLD.id = 6 THEN
        DELETE FROM w WHERE id = 5;
    END IF;
    RETURN CASE WHEN OLD.id = 3 THEN NULL WHEN TG_OP = 'DELETE' THEN OLD ELSE NEW END;
END $$;
CREATE TRIGGER before BEFORE INSERT OR UPDATE OR DELETE ON w FOR EACH ROW EXECUTE FUNCTION tell();
CREATE TRIGGER after AFTER INSERT OR UPDATE OF id OR DELETE ON w FOR EACH ROW EXECUTE FUNCTION tell();
CREATE TRIGGER whole BEFORE UPDATE OR DELETE OR TRUNCATE ON w EXECUTE FUNCTION tell();
CREATE TRIGGER transition AFTER DELETE ON w REFERENCING OLD TABLE AS old_rows EXECUTE FUNCTION tell();
CREATE CONSTRAINT TRIGGER late AFTER UPDATE OR DELETE ON w INITIALLY DEFERRED FOR EACH ROW
    WHEN (OLD.id < 5) EXECUTE FUNCTION tell();
CREATE TRIGGER instead INSTEAD OF UPDATE ON v FOR EACH ROW EXECUTE FUNCTION tell();

INSERT INTO w VALUES (7, 'seven');
UPDATE v SET s = '' WHERE id = 1;
UPDATE w SET s = '' WHERE id = 3;
BEGIN;
UPDATE w SET s = s || '!' WHERE id = 2;
DELETE FROM w WHERE id = 4;
CALL compact();
COMMIT;
DELETE FROM w WHERE id = 6;

SELECT id, md5(s) FROM w ORDER BY id;
TRUNCATE w;

-- Row-level security and column privileges
CREATE TABLE s (id int PRIMARY KEY, owner text, secret int);
INSERT INTO s SELECT i, CASE WHEN i % 2 = 0 THEN 'regress_twin' END, i % 2 FROM generate_series(1, 3000) i;
CREATE ROLE regress_twin;
GRANT SELECT (id, owner), INSERT, UPDATE (owner), DELETE ON s TO regress_twin;
ALTER TABLE s ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON s USING (owner = current_user);

SET ROLE regress_twin;
SELECT count(*), max(id) FROM s WHERE 1 / (1 - id % 2) = 1;
SELECT sum(secret) FROM s; -- fails
UPDATE s SET secret = 1; -- fails
UPDATE s SET owner = NULL WHERE id = 2; -- fails
INSERT INTO s VALUES (1, current_user) ON CONFLICT (id) DO UPDATE SET owner = current_user; -- fails
DELETE FROM s;
RESET ROLE;
SELECT count(*) FROM s;
DROP OWNED BY regress_twin;
DROP ROLE regress_twin;

-- Moves between partitions, with a foreign key that follows
CREATE TABLE p (id int PRIMARY KEY, s text) PARTITION BY RANGE (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (1000);
CREATE TABLE p2 (s text, id int NOT NULL);
CREATE TABLE p3 PARTITION OF p FOR VALUES FROM (2000) TO (3000) USING heap;
ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (1000) TO (2000);
INSERT INTO p SELECT i, i FROM generate_series(0, 2999, 2) i;
CREATE TABLE q (id int REFERENCES p ON UPDATE CASCADE);
INSERT INTO q VALUES (0), (1000), (2000);

UPDATE p SET id = (id + 1001) % 3000 WHERE id % 1000 < 600;
UPDATE p SET id = 3000 WHERE id = 998; -- fails
UPDATE p1 SET id = 1999 WHERE id = 998; -- fails

SELECT tableoid::regclass, count(*), sum(id - s::int) FROM p GROUP BY 1 ORDER BY 1;
SELECT * FROM q ORDER BY id;
TABLE trees_are_whole;
