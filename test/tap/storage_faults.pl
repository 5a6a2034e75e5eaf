# Fails upkeep and writes at each of their steps, in each way, and fills the disk under them.
use strict;
use warnings;

use HoloNode;
use Test::More;

my $PAGE = 8192;

# Errors come at every step. The slower failures come at every nth.
my $stride = $ENV{HOLO_STRIDE} // 32;

my $node = HoloNode->launch('node', q{
    autovacuum = off
    holo.enable_upkeep = off
    restart_after_crash = on
    log_min_messages = fatal
}, extra => ['--wal-segsize=1']);
$node->sql(q{
    CREATE FUNCTION readings(name regclass) RETURNS text LANGUAGE plpgsql AS $$
    DECLARE
        query text := 'SELECT (count(*), sum(id), sum(hashtext(note)))::text FROM ' || name;
        scanned text;
        indexed text;
        listed text;
    BEGIN
        EXECUTE query INTO scanned;
        SET LOCAL holo.enable_vectorized = off;
        SET LOCAL enable_seqscan = off;
        EXECUTE query || ' WHERE id > 0' INTO indexed;
        EXECUTE format('SELECT sum(id) FROM %s WHERE id > 0', name) INTO listed;
        RETURN concat_ws(' ', scanned, indexed, listed);
    END $$;
});

# Upkeep has one of everything to do on this table.
my $fill = q{
    CREATE TABLE %T (id int PRIMARY KEY, note text) USING %A;
    INSERT INTO %T SELECT i, md5(i::text) FROM generate_series(1, 200) i;
    SELECT holo.flush('%T') WHERE '%A' = 'holo';
    COPY %T (id) FROM PROGRAM 'seq 1001 2200';
    BEGIN; COPY %T (id) FROM PROGRAM 'seq 3001 4200'; ROLLBACK;
    INSERT INTO %T SELECT i, md5(i::text) FROM generate_series(201, 320) i;
    UPDATE %T SET note = (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 100) i)
        WHERE id IN (7, 1007);
    DELETE FROM %T WHERE id % 5 = 0;
    SELECT FROM %T WHERE id = 8 FOR UPDATE;
};
my $check = q{SELECT readings('%T'); SELECT * FROM holo.verify('%T') WHERE '%A' = 'holo';};

# What follows a failure is other work than what failed, so it must not trust what that left.
my $carry_on = qq{
    DELETE FROM %T WHERE id IN (1, 201, 1001);
    INSERT INTO %T SELECT generate_series(5001, 5300);
    SELECT FROM holo.flush('%T') WHERE '%A' = 'holo';
    $check
    SELECT FROM holo.compact('%T') WHERE '%A' = 'holo';
    $check
};
my %work = (
    compaction => q{SELECT holo.compact('%T')},
    vacuum => q{VACUUM %T; VACUUM %T},
    writes => q{
        BEGIN;
        COPY %T (id) FROM PROGRAM 'seq 6001 7200';
        DELETE FROM %T WHERE id % 7 = 0;
        UPDATE %T SET note = '' WHERE id IN (2, 3, 1002);
        INSERT INTO %T SELECT generate_series(8001, 8400);
        ROLLBACK;
    });

sub on {
    my ($table, $sql) = @_;
    return $sql =~ s/%T/$table/gr =~ s/%A/$table eq 'twin' ? 'heap' : 'holo'/ger;
}

my $before = $node->sql(on('twin', "$fill $check"));
my $after = $node->sql(on('twin', $carry_on));
my $size = 'SELECT pg_relation_size($$%T$$)';
my ($right_size) = $node->sql(on('unharmed', "$fill $carry_on $size")) =~ /(\d+)\z/;

# Makes a table and fails some work on it. Returns what psql said.
sub fail_at {
    my ($table, $work, $failure, $step) = @_;
    return $node->error_of(on($table, qq{
        $fill
        SET holo.debug_failure = $failure;
        SET holo.debug_fail_after = $step;
        $work{$work}
    }));
}

# Tests that the tables kept their rows, can be worked on, and give back what was abandoned. One
# may have come far enough to have a vacancy map.
sub have_recovered {
    my ($test_name, @tables) = @_;
    my @harmed;
    for my $table (@tables) {
        my $output = $node->sql(on($table, "$check $carry_on $size; DROP TABLE %T"));
        my ($rows, $bytes) = $output =~ /(.*)\n(\d+)\z/s;
        push @harmed, "$table: $output"
          if $rows ne "$before\n$after" || $bytes > $right_size + $PAGE;
    }
    return is(join("\n", @harmed), q{}, $test_name);
}

my %messages = (
    cancel => qr/canceling statement|\A\z/,    # it may come too late
    terminate => qr/terminating connection|\A\z/,
    crash => qr/connection to server was lost/);

for my $work (sort keys %work) {
    my $steps = 0;
    while (my $error = fail_at("step_" . ($steps + 1), $work, 'error', $steps + 1)) {
        $error =~ /debug_fail_after/ or die "$work: $error";
        $steps++;
    }
    $node->sql('DROP TABLE step_' . ($steps + 1));
    cmp_ok($steps, '>', 10, "$work has $steps steps");

    # An error undoes nothing on the pages, so recovery brings each table to its step.
    my @tables = map { "step_$_" } 1 .. $steps;
    is($node->sql(join q{}, map { on($_, $check) } @tables), join("\n", ($before) x $steps),
        "an error at any step of $work leaves the rows as they were");
    $node->stop('immediate');
    $node->start;
    have_recovered('and so does a crash after it', @tables);

    for my $failure (sort keys %messages) {
        my @steps = grep { ($steps - length($failure) - $_) % $stride == 0 } 1 .. $steps;
        for my $step (@steps) {
            my $checkpointer = $failure eq 'crash' && $node->checkpointer;
            my $error = fail_at("step_$step", $work, $failure, $step);
            $error =~ $messages{$failure} or die "$work: $error";
            $node->await_recovery($checkpointer) if $checkpointer;
        }
        have_recovered("$work survives the failure $failure", map { "step_$_" } @steps);
    }
}

# The limit must lie past the size of a WAL file, so that only the table's file meets it.
sub with_room {
    my ($table, $bytes, $sql) = @_;
    return $node->error_of(qq{
        SELECT pg_backend_pid() AS pid, pg_relation_size('$table') + $bytes AS size \\gset
        \\setenv BACKEND :pid
        \\setenv SIZE :size
        \\! prlimit --pid \$BACKEND --fsize=\$SIZE
        $sql});
}

my $noise = q{FROM PROGRAM 'head --bytes=%d /dev/urandom | base64 --wrap=1000'};
for my $work (qw(compaction writes)) {
    $node->sql(on('full_disk', "$fill
        ALTER TABLE %T ADD noise text, DROP CONSTRAINT %T_pkey, ALTER id DROP NOT NULL;
        COPY %T (noise) " . sprintf $noise, 1_100_000));
    $node->sql(on('full_disk', $work{compaction})) if $work eq 'writes';
    my $rows = $node->sql(on('full_disk', $check));

    # Each attempt has a little more room than the last, and so fails further on.
    my ($attempts, $room, @harmed) = (0, 0);
    while (my $error = with_room('full_disk', $room, on('full_disk', $work{$work}))) {
        $error =~ /could not extend file/ or die "$work: $error";
        push @harmed, $attempts if $node->sql(on('full_disk', $check)) ne $rows;
        $room = $PAGE * (++$attempts < 8 ? 1 : $stride);
        $node->sql('VACUUM full_disk') if $work eq 'writes';
    }
    cmp_ok($attempts, '>', 0, "$work meets a full disk $attempts times");
    is_deeply(\@harmed, [], 'which does no harm');
    is($node->sql(on('full_disk', "$check DROP TABLE %T")), $rows, 'nor does its success');
}

$node->sql('CREATE TABLE loaded (noise text) USING holo; INSERT INTO loaded VALUES (1)');
my $errors = with_room('loaded', 20_000_000, qq{\\set ON_ERROR_STOP off
    COPY loaded @{[ sprintf $noise, 30_000_000 ]};
    VACUUM loaded;
    SELECT holo.compact('loaded')});
is(scalar(() = $errors =~ /ERROR/g), 1, 'on a disk that a load has filled, upkeep still works');
cmp_ok($node->sql("SELECT pg_relation_size('loaded')"), '<', 1_000_000, 'and gives the space back');

done_testing();
