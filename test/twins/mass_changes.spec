# Other sessions meet the rows of a mass delete, a load or a move between partitions that is still open.
# Heap has 12 waits and 4 errors.

setup
{
    CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10000);
    CREATE TABLE high PARTITION OF t DEFAULT;
    INSERT INTO t SELECT i, 0 FROM generate_series(1, 1200) i;
}
setup { CALL place(); }
teardown { DROP TABLE t; }

session a
step begin { BEGIN; }
step serializable
{ BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL enable_seqscan = off; SELECT n FROM t WHERE id = 1100; }
step delete { DELETE FROM low WHERE id + 0 <= 1000; }
step load { COPY low (id) FROM PROGRAM 'seq 2001 5000'; }
step move { UPDATE t SET id = id + 10000 WHERE id <= 1000; }
step commit { COMMIT; }
step rollback { ROLLBACK; }

session b
step b_begin { BEGIN; }
step b_serializable
{ BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL enable_seqscan = off; SELECT n FROM t WHERE id = 900; }
step b_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step b_update { UPDATE t SET n = 1 WHERE id = 900; }
step b_skew { DELETE FROM t WHERE id = 1100; }
step b_delete { DELETE FROM low WHERE id + 0 > 500; }
step b_lock { SELECT count(*) FROM (SELECT FROM t WHERE id % 300 = 0 FOR KEY SHARE SKIP LOCKED) free; }
step b_insert { INSERT INTO t VALUES (900, 9), (4000, 9) ON CONFLICT DO NOTHING; }
step b_index { CREATE INDEX CONCURRENTLY ON low (n, id); }
step b_commit { COMMIT; }

session upkeep
step compact { CALL compact(); }
step freeze { VACUUM FREEZE t; }
step show { SELECT count(*), sum(id), sum(n) FROM t; TABLE trees_are_whole; }

permutation begin delete compact freeze b_lock b_update commit show
permutation begin delete b_update rollback compact show
permutation begin delete b_delete commit show
permutation begin delete b_delete rollback show
permutation begin delete b_insert commit show
permutation begin delete b_insert rollback show
permutation b_begin b_lock delete b_commit show
permutation b_begin b_update delete b_commit show
permutation b_repeatable delete compact b_update b_commit
permutation begin load compact freeze b_insert commit show
permutation begin load b_insert rollback show
permutation begin move b_update commit show
permutation begin delete load b_index commit show

# Write skew, with the read before the delete and after it
permutation serializable b_serializable delete b_skew commit b_commit
permutation serializable delete b_serializable b_skew commit b_commit
