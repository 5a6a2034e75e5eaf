# Rows are sealed, flushed, merged, folded and replaced under a statement that has already read them.
# Heap has 10 waits and 0 errors.

setup
{
    CREATE TABLE t (id int PRIMARY KEY, n int) WITH (fillfactor = 90);
    INSERT INTO t SELECT i, 0 FROM generate_series(1, 900) i;
    UPDATE t SET n = 1 WHERE id = 1;
}
setup { CALL place(); }
teardown { DROP TABLE t; }

# A scan by index would keep its page pinned, and so open.
session a
setup { RESET enable_seqscan; RESET enable_bitmapscan; RESET enable_indexscan; }
step update { UPDATE t SET n = n + 1 WHERE id + 0 = 1 AND pause() RETURNING *; }
step delete { DELETE FROM t WHERE id + 0 < 600 AND pause(); }
step lock { SELECT * FROM t WHERE id + 0 = 1 AND pause() FOR UPDATE; }
step upsert { INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1 WHERE pause(); }
step insert { INSERT INTO t SELECT max(id) + 1, 5 FROM t; }
step by_index { SET enable_seqscan = off; SET enable_bitmapscan = off; }
step by_bitmap { SET enable_seqscan = off; SET enable_indexscan = off; }
step scan { SELECT count(*), sum(n) FROM t WHERE id > 1 AND pause(); }
step scan_keys { SELECT count(*), sum(id) FROM t WHERE id > 1 AND pause(); }

session b
step hold { DO 'BEGIN PERFORM pg_advisory_lock(1); END'; }
step release { DO 'BEGIN PERFORM pg_advisory_unlock(1); END'; }
step b_update { UPDATE t SET n = n + 10 WHERE id = 1; }
step b_delete { DELETE FROM t WHERE id BETWEEN 3 AND 800; }
step refill { INSERT INTO t SELECT i, 7 FROM generate_series(1001, 2000) i; }
step compact { CALL compact(); }
step vacuum { VACUUM (TRUNCATE off) t; }
step show { SELECT count(*), sum(id), sum(n) FROM t; TABLE trees_are_whole; }

# The row that was read from an open page, by the tip of a HOT chain, is written through an anchor.
permutation hold update compact release show
permutation hold delete compact release show
permutation hold lock compact b_update release show
permutation hold update compact b_update compact release show
permutation hold upsert compact release show

# An insert remembers a page that has since been sealed, or freed and given to a segment.
permutation insert compact insert refill compact compact insert show

# Dead rows are folded, and their pages and ids are wanted again, while a scan of each kind is open.
permutation b_delete hold scan compact vacuum compact vacuum refill compact release show
permutation b_delete by_index hold scan compact vacuum compact vacuum refill compact release show
permutation b_delete by_bitmap hold scan compact vacuum compact vacuum refill compact release show

# An anchor or a mark that is made after a scan began hides nothing from it.
permutation vacuum by_index hold scan_keys b_delete b_update compact release scan_keys
permutation hold scan b_delete b_update compact vacuum release scan
