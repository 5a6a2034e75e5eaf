# Writers that outrun flush are slowed, but only while slowing them can help.
use strict;
use warnings;
use HoloNode;
use IPC::Run qw(start);
use Test::More;

my $node = HoloNode->launch('main', q{
    holo.upkeep_delay = 10ms
    holo.upkeep_rate = 2MB
    holo.max_backlog = 2MB
    autovacuum = off
    synchronous_commit = off
});
$node->sql(q{
    CREATE TABLE t (id int, note text) USING holo;
    CREATE TABLE opted_out (LIKE t) USING holo WITH (autovacuum_enabled = false);

    -- Each batch is about 64 kB.
    CREATE PROCEDURE write(target regclass, batches int, INOUT peak_kb bigint DEFAULT 0)
    LANGUAGE plpgsql AS $$
    BEGIN
        FOR batch IN 1 .. batches LOOP
            EXECUTE format('INSERT INTO %s SELECT i, sha512(float8send(random()))::text
                            FROM generate_series(1, 400) i', target);
            COMMIT;
            peak_kb := greatest(peak_kb, memtable_bytes / 1024) FROM holo.table_report(target);
        END LOOP;
    END $$;
});

my $delay = 'SELECT coalesce(sum(write_delay_ms), 0) FROM holo.sessions WHERE pid = pg_backend_pid()';

# Returns the memtable's peak in kB, and the milliseconds for which the session was slowed.
sub write_to {
    my ($table, $batches) = @_;
    return split /\n/, $node->sql("CALL write('$table', $batches); $delay");
}

# Whether twice the limit can be written with no delay, once the workers have seen how things stand.
sub comes_to_run_free {
    for (1 .. 50) {
        return 1 if (write_to('t', 64))[1] == 0;
    }
    return 0;
}

# The limit counts from a worker's first visit.
write_to('t', 8);
$node->await('SELECT count(*) > 0 FROM holo.segments');

my ($peak, $delayed) = write_to('t', 160);
cmp_ok($delayed, '>', 0, 'a writer that outruns flush is slowed');
cmp_ok($peak, '<', 4096, 'and 10 MB of writes leave a bounded backlog');

($peak, $delayed) = write_to('opted_out', 64);
ok($peak > 4000 && $delayed == 0, 'a table without upkeep is not slowed');

my $session = $node->background_psql('postgres');
for my $obstacle ('SELECT pg_current_xact_id()', 'LOCK t IN SHARE UPDATE EXCLUSIVE MODE') {
    $session->query_safe("BEGIN; $obstacle");
    ok(comes_to_run_free(), "writers run free after: $obstacle");
    $node->sql('ALTER SYSTEM SET holo.upkeep_rate = 0; SELECT pg_reload_conf()');
    $session->query_safe('COMMIT');
    ok($node->await(q{SELECT memtable_bytes < 500000 FROM holo.table_report('t')}), 'flush catches up');
}
$session->quit;

# At this rate flush all but stops. The writer waits with its rows committed, and holds no lock.
$node->sql(q{ALTER SYSTEM SET holo.upkeep_rate = '1kB'; SELECT pg_reload_conf()});
my $errors = q{};
my $writer = start [ 'psql', '-X', '-d', $node->connstr('postgres'), '-c', q{CALL write('t', 100000)} ],
  '>&', \$errors;
my $waiting = q{FROM pg_stat_activity a WHERE query LIKE 'CALL%' AND wait_event = 'Extension'};
ok($node->await(qq{
    SELECT backend_xid IS NULL AND backend_xmin IS NULL
        AND NOT EXISTS (SELECT FROM pg_locks WHERE pid = a.pid AND locktype = 'relation') $waiting
}), 'a slowed writer holds nothing');
$node->sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query LIKE 'CALL%'});
$writer->finish;
like($errors, qr/canceling statement/, 'and can be cancelled');

$node->is_sound('nothing is damaged');
$node->has_clean_log('canceling');
done_testing();
