# A bank. Its server is killed again and again under transfers, loads, mass deletes, auditors and
# upkeep, with a standby attached. Every snapshot must balance, no acknowledged commit may be lost,
# indexes must agree with scans, and holo.verify must find nothing.
use strict;
use warnings;

use HoloNode;
use IPC::Run;
use List::Util qw(sum0);
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

my $kills = $ENV{HOLO_KILLS} // 4;
my $seconds = $ENV{HOLO_SECONDS_PER_KILL} // 0.7;
my $accounts = 5000;
my @tables = qw(accounts sorted cold untended);    # the last is left to the background workers
srand($ENV{HOLO_SEED} // 1);

my $primary = HoloNode->launch('primary', qq{
    restart_after_crash = on
    shared_buffers = 8MB
    max_connections = 30
    max_wal_size = 64MB
    wal_keep_size = 1GB
    deadlock_timeout = 50ms
    holo.upkeep_delay = 50ms
}, allows_streaming => 1, extra => ['--data-checksums']);
$primary->create_lake('lake');
$primary->sql(qq{
    CREATE EXTENSION amcheck;
    CREATE TABLE accounts (id int PRIMARY KEY, balance int, tag int, note text) USING holo;
    CREATE INDEX ON accounts (tag);
    CREATE TABLE sorted (LIKE accounts INCLUDING ALL) USING holo WITH (clustering_key = 'tag');
    CREATE TABLE cold (LIKE accounts INCLUDING ALL) USING holo;
    CREATE TABLE untended (LIKE accounts INCLUDING ALL) USING holo;
    INSERT INTO accounts SELECT i, 0, i % 100, i FROM generate_series(1, $accounts) i;
    INSERT INTO sorted TABLE accounts;
    INSERT INTO untended TABLE accounts;
    INSERT INTO cold TABLE accounts;
    CALL holo.move_to_cold('cold', 'lake');

    -- Each transfer of the teller's leaves a receipt. Heap keeps the sums of batches.
    CREATE TABLE receipts (number int PRIMARY KEY) USING holo;
    CREATE TABLE batches (name regclass, tag int, rows int) USING heap;

    -- Raises an error unless each way of reading gives the same balanced accounts.
    CREATE FUNCTION audit(name regclass) RETURNS void LANGUAGE plpgsql AS \$\$
    DECLARE
        way text;
        digest bigint[];
        first bigint[];
        batched bigint := (SELECT coalesce(sum(rows), 0) FROM batches b WHERE b.name = audit.name);
    BEGIN
        FOREACH way IN ARRAY
            '{seqscan true,indexscan id > -1e9::int,bitmapscan tag >= 0}'::text[]
        LOOP
            PERFORM set_config('enable_' || other, (way ^@ other)::text, true)
               FROM unnest('{seqscan,indexscan,bitmapscan}'::text[]) other;
            PERFORM set_config('holo.enable_vectorized', (way ^@ 'seqscan')::text, true);
            EXECUTE format('SELECT ARRAY[sum(balance), count(*) FILTER (WHERE id > 0),
                                         count(*) FILTER (WHERE id < -1000000),
                                         count(*) - count(DISTINCT id),
                                         sum(length(note) + tag), sum(id)]
                              FROM %s WHERE %s', name, substring(way FROM ' .*')) INTO digest;
            IF way ^@ 'indexscan' THEN
                EXECUTE format('SELECT \$1 || sum(id) FROM %s WHERE id > -1e9::int', name)
                   INTO digest USING digest[1:5];
            END IF;
            first := coalesce(first, digest);
            IF digest[1:4] <> ARRAY[0, $accounts, batched, 0] OR digest <> first THEN
                RAISE '% by % gives %, after %, with % in batches',
                    name, way, digest, first, batched;
            END IF;
        END LOOP;
    END \$\$;

    CREATE FUNCTION verify(name regclass) RETURNS void LANGUAGE plpgsql AS \$\$
    DECLARE damage text := (SELECT string_agg(v::text, ' ') FROM holo.verify(name) v);
    BEGIN
        IF damage IS NOT NULL THEN RAISE 'damage: %', damage; END IF;
    END \$\$;
});
my $standby = $primary->launch_standby('standby', 'max_standby_streaming_delay = 100ms');

my $pick =
  qq{\\set a random(1, $accounts - 20)\n\\set b :a + random(1, 20)\n\\set n random(1, 99)\n};
my $audit = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT audit('%T'); SELECT audit('%T'); END;";
my $verify = "SELECT verify('%T');";
my $end_either_way = "\n\\if :n < 30\nROLLBACK;\n\\else\nEND;\n\\endif";

# Each script's weight and text. It is run on each table, which %T stands for.
my @scripts = (
    # An update misses an account that is being closed and opened again, as it would on heap.
    [ 200, qq{$pick BEGIN;
        \\set paid 0
        \\set got 0
        UPDATE %T SET balance = balance - :n WHERE id = :a RETURNING 1 AS paid \\aset
        UPDATE %T SET balance = balance + :n, tag = :n WHERE id = :b RETURNING 1 AS got \\aset
        \\if :paid = :got
        END;
        \\else
        ROLLBACK;
        \\endif} ],
    [ 60, qq{$pick INSERT INTO %T VALUES (:a, :n), (:b, -:n)
        ON CONFLICT (id) DO UPDATE SET balance = %T.balance + excluded.balance;} ],
    [ 40, qq{$pick BEGIN;
        SELECT FROM %T WHERE id = :a FOR KEY SHARE;
        SAVEPOINT s;
        DELETE FROM %T WHERE id = :b;
        ROLLBACK TO s;
        END;} ],
    [ 10, qq{$pick UPDATE %T SET note = (SELECT string_agg(md5(i || note), '')
        FROM generate_series(1, :n * 2) i) WHERE id = :a AND length(note) < 100;} ],
    [ 10, qq{$pick INSERT INTO %T SELECT -:a - i, 0, i, '' FROM generate_series(1, :n) i
        ON CONFLICT DO NOTHING;} ],
    [ 5, qq{$pick DELETE FROM %T WHERE id BETWEEN -:a - 300 AND -:a;} ],
    [ 3, qq{$pick BEGIN;
        WITH closed AS (DELETE FROM %T WHERE id BETWEEN :a + 2 AND :b + 200 RETURNING *)
        INSERT INTO %T SELECT id, balance, tag, left(note, 9) FROM closed;
        $end_either_way} ],

    # One of three batches is deleted, and loaded again or left empty.
    (map { my ($low, $high) = (-$_ * 1_000_000 - 1500, -$_ * 1_000_000 - 1); [ 2, qq{$pick BEGIN;
        SELECT pg_advisory_xact_lock('%T'::regclass::int, $_);
        DELETE FROM %T WHERE id BETWEEN $low AND $high;
        DELETE FROM batches WHERE name = '%T'::regclass AND tag = $_;
        \\if :a % 3 > 0
        COPY %T FROM PROGRAM 'seq -f %.0f,0,1,x $low $high' (FORMAT csv);
        INSERT INTO batches VALUES ('%T', $_, 1500);
        \\endif
        $end_either_way} ] } 1 .. 3),
    [ 2, $audit ],
    [ 2, $verify ],
    [ 6, "SELECT holo.flush('%T');" ],
    [ 1, "SELECT holo.compact('%T');" ],
    [ 3, 'VACUUM %T;' ],
    [ 1, 'VACUUM (FREEZE) %T;' ],
    [ 1, "$pick \\if :n < 25\nREINDEX INDEX %T_tag_idx;\n\\endif" ],
    [ 1, 'CHECKPOINT;' ]);

my $folder = PostgreSQL::Test::Utils::tempdir();
my $script_count = 0;

sub script_arguments {
    my ($weight, $text) = @{ $_[0] };
    return map {
        my $path = "$folder/" . $script_count++;
        append_to_file($path, $text =~ s/%T/$_/gr);
        ('--file', "$path\@$weight");
    } grep { $_ ne 'untended' || $text !~ /^(SELECT holo|VACUUM)/ } @tables;
}

sub start_clients {
    my ($node, $clients, @arguments) = @_;
    return IPC::Run::start(
        [
            'pgbench', '--no-vacuum', '--time=600', '--max-tries=100', "--client=$clients",
            '--random-seed=' . int(rand(1e9)), @arguments, $node->connstr('postgres')
        ],
        '>>', "$folder/reports", '2>>', "$folder/errors");
}

# The teller prints each receipt's number once it is told of the commit, up to the kill.
sub start_teller {
    my ($first) = @_;
    my $script = "$folder/teller_$first";
    append_to_file($script, join q{}, map { "
        WITH receipt AS (INSERT INTO receipts VALUES ($_))
        UPDATE accounts SET balance = balance + id * 2 - 3 WHERE id IN (1, 2);
        \\echo $_
        SELECT FROM pg_sleep(0.005);
    " } $first .. $first + 500 * ($seconds + 1));
    return IPC::Run::start(
        [ 'psql', '-XAtq', '-vON_ERROR_STOP=1', "--file=$script", $primary->connstr('postgres') ],
        '>>', "$folder/acknowledged", '2>', '/dev/null');
}

sub is_in_order {
    my ($node, $test_name) = @_;
    my $errors = $node->error_of(join q{}, map { ($audit . $verify) =~ s/%T/$_/gr } @tables);
    return is($errors . $node->error_of(q{
        SELECT bt_index_check(indexrelid, true) FROM pg_index
        WHERE indrelid = ANY ('{accounts,sorted,cold,untended,receipts}'::regclass[])
    }), q{}, $test_name);
}

my @writers = map { script_arguments($_) } @scripts;
my @auditors = ('--rate=20', map { script_arguments([ 1, $_ ]) } $audit, $verify);
my $next_receipt = 1;

for my $round (1 .. $kills) {
    $standby->configure('hot_standby_feedback = ' . ($round % 2 ? 'on' : 'off'));
    $standby->reload;
    my $victim = $primary->checkpointer;
    my @clients = (start_clients($primary, 5, @writers), start_teller($next_receipt));
    my $auditors = start_clients($standby, 1, @auditors);
    sleep($seconds * (0.2 + 1.6 * rand));
    kill 'KILL', $victim;
    $_->finish for @clients;
    $auditors->kill_kill;
    $primary->await_recovery($victim);

    my $acknowledged = (slurp_file("$folder/acknowledged") =~ /(\d+)\s*\z/)[0] // 0;
    my ($count, $last) =
      split /[|]/, $primary->sql('SELECT count(*), coalesce(max(number), 0) FROM receipts');
    ok($count == $last && $last >= $acknowledged,
        "crash $round loses none of $acknowledged acknowledged commits");
    $next_receipt = $last + 1;
    is_in_order($primary, 'and leaves the bank in order') or last;

    # The standby recovers from a crash of its own now and then.
    next if $round % 4 > 0;
    $standby->stop('immediate');
    $standby->start;
}

my $before = $primary->digest(@tables, 'receipts');
$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
$standby->promote;
is($standby->digest(@tables, 'receipts'), $before, 'the promoted standby has the same rows');
is_in_order($standby, 'and is in order');
$primary->sql("SELECT holo.compact('$_')") for @tables;
is($primary->digest(@tables, 'receipts'), $before, 'compaction keeps them');

my $transactions = sum0(slurp_file("$folder/reports") =~ /actually processed: (\d+)/g);
cmp_ok($transactions, '>', 0, "the writers finished $transactions transactions");
unlike(slurp_file("$folder/errors"), qr/meta-command/, 'and their scripts are sound');
my $expected = join q{|}, 'deadlock detected', 'conflict with recovery', 'canceling', 'by signal 9',
  'terminating connection', 'another copy of this database';
$_->has_clean_log(qr/$expected/) for $primary, $standby;
done_testing();
