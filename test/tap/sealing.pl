# Writers that come to a row while a flush is stopped just before it seals the row's page, and just
# after.
use strict;
use warnings;
use HoloNode;
use IPC::Run qw(start);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use Time::HiRes qw(sleep);

my $node = HoloNode->launch('main', "holo.enable_upkeep = off\nautovacuum = off");

sub begin {
    my ($name, @statements) = @_;
    my $address = $node->connstr('postgres') . " application_name=$name";
    return start [ 'psql', '-X', '-d', $address, map { ('-c', $_) } @statements ], '>&', \my $output;
}

my %writes = (
    upsert => 'INSERT INTO t SELECT generate_series(1, 5), 1 ON CONFLICT (id) DO UPDATE SET n = 1',
    merge => 'MERGE INTO t USING generate_series(1, 5) i ON id = i WHEN MATCHED THEN UPDATE SET n = 1',
    update => 'UPDATE t SET n = 1 WHERE id = ANY (\'{1, 2, 3, 4, 5}\')',
);

# Its first rows give it a page that stays open. It plans ahead, or the planner would be the one
# to wait for the flush.
sub begin_writer {
    my ($sql) = @_;
    my $sleep = 'DO $$ BEGIN PERFORM pg_sleep(3600); EXCEPTION WHEN query_canceled THEN END $$';
    return begin('writer', 'SET enable_seqscan = off; BEGIN; INSERT INTO t SELECT generate_series(-99, 0), 0',
        "EXPLAIN $sql", "$sleep -- before", "$sql; COMMIT", "$sleep -- after");
}

sub await_writer {
    my ($condition, $action) = @_;
    $action //= 'true';
    return $node->await(
        "SELECT $action FROM pg_stat_activity WHERE application_name = 'writer' AND ($condition)");
}

sub stop_flush_at {
    my ($step) = @_;
    my $flush = begin('flusher', 'SET holo.debug_failure = stop',
        "SET holo.debug_fail_after = $step", q{SELECT holo.flush('t')});
    my $session = q{FROM pg_stat_activity WHERE application_name = 'flusher'};
    $node->await("SELECT count(*) = 1 $session AND query LIKE '%holo.flush%'");
    my $pid = $node->sql("SELECT pid $session");
    sleep 0.005 while slurp_file("/proc/$pid/stat") !~ /\) T /;
    return ($flush, $pid);
}

my ($before, $after) = map { "wait_event = 'PgSleep' AND query LIKE '%$_'" } qw(before after);
for my $write (sort keys %writes) {
    for my $step (1, 2) {
        $node->sql(q{
            DROP TABLE IF EXISTS t;
            CREATE TABLE t (id int PRIMARY KEY, n int) USING holo;
            INSERT INTO t SELECT generate_series(1, 500), 0;
        });
        my $writer = begin_writer($writes{$write});
        await_writer($before);
        my ($flush, $pid) = stop_flush_at($step);
        await_writer($before, 'pg_cancel_backend(pid)');
        await_writer("wait_event_type IN ('Lock', 'LWLock') OR $after");
        kill 'CONT', $pid;
        $flush->finish;
        await_writer($after, 'pg_cancel_backend(pid)');
        $writer->finish;
        is($node->sql(q{SELECT holo.flush('t'); SELECT count(*), sum(n) FROM t}), "\n600|5",
            "$write at step $step");
    }
}
done_testing();
