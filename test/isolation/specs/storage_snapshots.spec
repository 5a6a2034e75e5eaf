# Snapshots and open scans keep their rows while the rows move and their space is wanted.

setup
{
    CREATE TABLE t (id int PRIMARY KEY, n int) USING holo;
    INSERT INTO t SELECT i, 0 FROM generate_series(1, 1000) i;
}
teardown { DROP TABLE t; }

session reader
step r_begin { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; }
step r_open { DECLARE c CURSOR FOR SELECT * FROM t; FETCH c; }
step r_finish { MOVE 997 IN c; FETCH ALL FROM c; }
step r_sum { SELECT count(*), sum(n) FROM t; }
step r_lookup { SET LOCAL enable_seqscan = off; SELECT * FROM t WHERE id IN (1, 2, 2000); }
step r_update { UPDATE t SET n = -1 WHERE id = 1; }
step r_end { END; }

session writer
step change
{
    UPDATE t SET n = n + 1 WHERE id % 2 = 1;
    DELETE FROM t WHERE id = 2;
    INSERT INTO t VALUES (2000, 0);
}
step flush { SELECT holo.flush('t'); }
step compact { SELECT holo.compact('t'); }
step vacuum { VACUUM t; }
step refill { INSERT INTO t SELECT i, 7 FROM generate_series(3000, 6000) i; }

permutation flush r_begin r_sum change compact vacuum r_sum r_lookup r_update r_end compact r_sum
permutation r_begin change compact vacuum r_sum r_lookup r_end r_sum

# The cursor reads pages that are flushed under it, and then a segment that is merged away.
permutation r_begin r_open flush flush compact refill flush r_finish r_end
permutation flush refill flush r_begin r_open compact flush vacuum change flush r_sum r_end
