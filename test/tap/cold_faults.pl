# Moves and writes on real S3 that are cut short at each step, by the server or by the store.
use strict;
use warnings;

use HoloNode;
use HoloS3;
use IPC::Run ();
use Test::More;

# Errors come at every step. The slower failures come at every nth.
my $stride = $ENV{HOLO_STRIDE} // 8;

my $s3 = HoloS3->start;
my $node = HoloNode->launch('node', q{
    autovacuum = off
    holo.enable_upkeep = off
    holo.upkeep_delay = 10ms
    restart_after_crash = on
});
$node->sql($s3->server_sql('lake', keep_deleted => '0', object_size => '1kB', timeout => '1s'));

# Two segments, each of which fills an object, and rows in the memtable.
my $fill = q{
    DROP TABLE IF EXISTS t;
    CREATE TABLE t (id int PRIMARY KEY, note text DEFAULT 'loaded') USING holo;
    COPY t (id) FROM PROGRAM 'seq 1001 2200';
    INSERT INTO t SELECT i, md5(i::text) FROM generate_series(1, 200) i;
    DELETE FROM t WHERE id % 5 = 0;
};
my $cold = q{CALL holo.move_to_cold('t', 'lake');};
my %work = (
    'a move to cold' => [ q{}, $cold ],
    'a move to hot' => [ $cold, q{CALL holo.move_to_hot('t');} ],
    'a cold compaction' => [
        "$cold DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (1, md5('1'));",
        q{SELECT holo.compact('t');}
    ]);
my $read = q{SELECT count(*), sum(hashtext(t::text)), (SELECT note FROM t WHERE id = 7) FROM t;
             SELECT * FROM holo.verify('t');};
my $tiers = q{SELECT count(DISTINCT object IS NULL) FROM holo.segments WHERE relation = 't'::regclass};
my $rows = $node->sql("$fill $read");

# Returns what is wrong with the table after a failure, and after the work is done again.
sub harm {
    my ($work) = @_;
    return 'rows in both tiers' if $work =~ /move/ && $node->sql($tiers) > 1;
    return 'other rows' if $node->sql($read) ne $rows;
    $node->sql($work{$work}[1]);
    return $node->sql($read) ne $rows ? 'other rows after a second try' : ();
}

sub fail_at {
    my ($work, $failure, $step) = @_;
    my ($before, $statement) = @{ $work{$work} };
    return $node->error_of(qq{
        SET client_min_messages = warning; $fill $before
        SET holo.debug_failure = $failure; SET holo.debug_fail_after = $step; $statement
    });
}

for my $work (sort keys %work) {
    my ($step, @harm) = (1);
    while (my $error = fail_at($work, 'error', $step)) {
        $error =~ /debug_fail_after/ or die "$work: $error";
        push @harm, map { "step $step: $_" } harm($work);
        for my $failure ($step % $stride == 0 ? qw(cancel crash) : ()) {
            my $checkpointer = $failure eq 'crash' && $node->checkpointer;
            fail_at($work, $failure, $step);
            $node->await_recovery($checkpointer) if $checkpointer;
            push @harm, map { "$failure at step $step: $_" } harm($work);
        }
        $step += $ENV{HOLO_STRIDE} ? 1 : 3;
    }
    cmp_ok($step, '>', 10, "$work has many steps");
    is(join("\n", @harm), q{}, 'a failure at any of which leaves the old state or the new');
}

for my $request ('^GET .*prefix=', '^PUT .*parquet', '^PUT .*avro', '^PUT .*json') {
    $node->sql($fill);
    $s3->faults({ match => $request, fault => 'deny' });
    like($node->error_of($cold), qr/ERROR.*\Q$s3->{bucket}/s, "a move reports a refused $request");
    $s3->faults;
    is_deeply([ harm('a move to cold') ], [], 'and loses nothing');
}

# While an upload hangs, it shows, the table is in use, and it can be cancelled.
$node->sql("$fill ALTER SERVER lake OPTIONS (SET timeout '1h')");
$s3->faults({ match => '^PUT', fault => 'hang' });
my $mover = IPC::Run::start([ 'psql', '-X', '-d', $node->connstr('postgres'), '-c', $cold ],
    '>&', \my $said);
ok($node->await(q{SELECT activity = 'move to cold' AND rows_total = 1120 FROM holo.activity}),
    'holo.activity shows a move');
is($node->sql("UPDATE t SET note = note WHERE id < 9; $read"), $rows, 'reads and writes go on');
$node->sql('SELECT pg_cancel_backend(pid) FROM holo.activity');
$mover->finish;
like($said, qr/canceling statement/, 'a hanging upload can be cancelled');
$s3->faults;
is_deeply([ harm('a move to cold') ], [], 'and loses nothing');

# Hot partitions do not depend on the store.
$node->sql(q{
    CREATE TABLE events (day int, id int, PRIMARY KEY (day, id)) PARTITION BY RANGE (day) USING holo;
    CREATE TABLE old PARTITION OF events FOR VALUES FROM (0) TO (5);
    CREATE TABLE new PARTITION OF events FOR VALUES FROM (5) TO (10);
    INSERT INTO events SELECT i % 10, i FROM generate_series(1, 1000) i;
    CALL holo.move_to_cold('old', 'lake');
});
$s3->faults({ match => q{.}, fault => 'deny' });
$s3->requests;
is($node->sql(q{INSERT INTO events VALUES (7, 0), (2, 0); VACUUM FREEZE events;
                SELECT sum(id) FROM events WHERE day >= 5}), '251000', 'hot partitions need no store');
is_deeply([ $s3->requests ], [], 'nor do inserts and VACUUM');
like($node->error_of('SELECT sum(id) FROM events'), qr/ERROR.*\.parquet/, 'a cold one names its object');
$s3->faults;

like($node->error_of(q{BEGIN READ ONLY; SELECT holo.flush('old')}),
    qr/holo\.flush\(\) in a read-only/, 'a read-only transaction uploads nothing');

# All that the failures left behind is deleted.
$node->sql(q{
    DROP TABLE t, events;
    ALTER SYSTEM SET holo.enable_upkeep = on;
    SELECT pg_reload_conf();
});
$node->await(q{SELECT NOT EXISTS (TABLE holo.cold_exports)}) or die 'the exports stay';
for (1 .. 600) {
    last if !$s3->list;
    $node->sql('SELECT pg_sleep(0.1)');
}
is_deeply([ $s3->list ], [], 'no object outlives its table');

done_testing();
