# What statements by key find once they have waited, and which of them cannot be serialized.
# Heap has 8 waits and 5 errors.

setup
{
    CREATE TABLE t (id int PRIMARY KEY, n int);
    INSERT INTO t SELECT 2 * i, 0 FROM generate_series(1, 900) i;
    CREATE TABLE p (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
    CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10);
    CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (10) TO (20);
    INSERT INTO p VALUES (2, 0);
}
setup { CALL place(); }
teardown { DROP TABLE t, p; }

session a
setup { SET enable_seqscan = off; SELECT FROM t WHERE id IN (1, 3, 5, 7, 9, 11, 13, 15, 17); }
step a_begin { BEGIN; }
step a_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_add { UPDATE t SET n = n + 1 WHERE id = 4; UPDATE p SET n = n + 1 WHERE id = 2; }
step a_rekey { UPDATE t SET id = 5 WHERE id = 4; }
step a_move { UPDATE p SET id = 12 WHERE id = 2; }
step a_delete { DELETE FROM t WHERE id = 4; }
step a_read { SELECT n FROM t WHERE id = 1000; }
step a_read_gap { SELECT n FROM t WHERE id = 1001; }
step a_insert { INSERT INTO t VALUES (7, 0); }
step a_commit { COMMIT; }

session b
setup { SET enable_seqscan = off; SELECT FROM t WHERE id IN (1, 3, 5, 7, 9, 11, 13, 15, 17); }
step b_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT n FROM t WHERE id = 4; }
step b_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_add { UPDATE t SET n = n + 10 WHERE id IN (2, 4, 6) RETURNING *; }
step b_either { UPDATE t SET n = 20 WHERE (id, n) IN ((4, 0), (6, 1)) RETURNING *; }
step b_guarded { UPDATE t SET n = 10 WHERE id = 4 AND n = 0 RETURNING *; }
step b_lock { SELECT * FROM t WHERE id IN (4, 6, 8) ORDER BY id LIMIT 2 FOR UPDATE; }
step b_skip { SELECT * FROM t WHERE id IN (4, 6, 8) ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED; }
step b_partition { UPDATE p SET n = n + 10 WHERE id = 2 RETURNING *; }
step b_read { SELECT n FROM t WHERE id = 4; }
step b_read_gap { SELECT n FROM t WHERE id = 7; }
step b_write { UPDATE t SET n = 1 WHERE id = 1000; }
step b_insert { INSERT INTO t VALUES (1001, 0); }
step b_insert_again { INSERT INTO t VALUES (4, 44); SELECT n FROM t WHERE id = 4 AND n = 0; SELECT n FROM t WHERE id = 4 AND n > 0; }
step b_commit { COMMIT; }

permutation a_begin a_add b_add a_commit
permutation a_begin a_add b_guarded a_commit
permutation a_begin a_add b_either a_commit
permutation a_begin a_rekey b_add a_commit
permutation a_begin a_add b_skip b_lock a_commit
permutation a_begin a_rekey b_lock a_commit
permutation a_begin a_add b_partition a_commit
permutation a_begin a_move b_partition a_commit
permutation b_repeatable a_add b_read b_guarded b_commit
permutation b_repeatable a_delete b_insert_again b_commit
permutation a_serializable b_serializable a_read b_read a_delete b_write a_commit b_commit
permutation a_serializable b_serializable a_read_gap b_read_gap a_insert b_insert a_commit b_commit
permutation a_serializable b_serializable a_read b_read_gap b_write b_commit a_insert a_commit
permutation a_serializable b_serializable a_read b_write a_commit b_commit
