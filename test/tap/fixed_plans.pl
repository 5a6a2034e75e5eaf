# Fixed plans as clients and other libraries meet them: the bytes of the extended protocol,
# statistics, lookups beside writers, and pg_stat_statements and auto_explain in either order.
use strict;
use warnings;

use HoloNode;
use IO::Socket::UNIX;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = HoloNode->launch('main', q{
    autovacuum = off
    holo.enable_upkeep = off
}, extra => [ '--encoding=UTF8', '--no-locale' ]);
for my $method (qw(heap holo)) {
    $node->sql(qq{
        CREATE SCHEMA on_$method;
        CREATE TABLE on_$method.t (id bigint PRIMARY KEY, a int2, b int, c bool, d float8, e date, f timestamp,
            g timestamptz, h text, i varchar(9), j char(4), k numeric, l uuid, m int[], n bytea) USING $method;
        INSERT INTO on_$method.t SELECT i, -i, i * -70000, i % 2 = 0, i / 3.0, date '1999-12-25' + i,
            timestamp '1999-12-25' + i * interval '1 day', to_timestamp(i), repeat('é' || i, i * i * 9), i, i,
            i / 7.0, md5(i::text)::uuid, ARRAY[i], int4send(i) FROM generate_series(1, 30) i;
        INSERT INTO on_$method.t VALUES (-9223372036854775808);});
}

sub message { my ($kind, $body) = @_; return $kind . pack('N', 4 + length $body) . $body; }

# The server's messages up to ReadyForQuery, without the one thing that differs: the table's OID.
sub answers {
    my ($socket) = @_;
    my @answers;
    while (read $socket, my $header, 5) {
        my ($kind, $length) = unpack 'aN', $header;
        read $socket, my $body, $length - 4;
        last if $kind eq 'Z';
        if ($kind eq 'T') {
            my @fields = unpack 'n/(Z*Na14)', $body;
            $body = join q{,}, map { $_ % 3 == 1 ? $fields[$_] > 0 : unpack 'H*', $fields[$_] } keys @fields;
        }
        $body =~ s/\0F.*//s if $kind eq 'E';
        push @answers, "$kind $body";
    }
    return @answers;
}

sub converse {
    my ($method, $encoding) = @_;
    my $socket = IO::Socket::UNIX->new(Peer => $node->host . '/.s.PGSQL.' . $node->port) or BAIL_OUT("connect: $!");
    my @settings = (user => $node->sql('SELECT user'), database => 'postgres', search_path => "on_$method",
        client_encoding => $encoding);
    print {$socket} message(q{}, pack 'N(Z*)*', 3 << 16, @settings, q{});
    answers($socket);

    # The parameter is an int4, as JDBC's setInt sends it.
    my $query = 'SELECT * FROM t WHERE id IN ($1, 2, 30, -9223372036854775808) ORDER BY id';
    print {$socket} message('P', pack 'Z*Z*nN', 's', $query, 1, 23);
    my @answers;
    for my $formats ([], [1], [ map { $_ % 2 } 1 .. 15 ], [2], [], [1], [], [1]) {
        print {$socket} message('B', pack 'Z*Z*nnnNNn/n*', q{}, 's', 1, 1, 1, 4, 7, @{$formats}),
          message('D', "P\0"), (map { message('E', pack 'Z*N', q{}, $_) } 1, 2, 0), message('S', q{});
        push @answers, answers($socket);
    }
    print {$socket} message('Q', "SELECT *, a AS other FROM t WHERE id = 29; SELECT b + 1 FROM t WHERE id = 3\0");
    return [ @answers, answers($socket) ];
}

for my $place (qw(memtable segments)) {
    for my $encoding (qw(UTF8 LATIN1)) {
        my $expected = converse('heap', $encoding);
        is(scalar(grep { /^D/ } @{$expected}), 30, 'rows from heap');
        is_deeply(converse('holo', $encoding), $expected, "the same bytes from the $place, in $encoding");
    }
    $node->sql(q{SELECT holo.flush('on_holo.t')});
}

# An entry that leads to a dead row is read only once.
sub counters {
    my ($method) = @_;
    return $node->sql(qq{
        CREATE TABLE counted_$method (id int PRIMARY KEY, n int UNIQUE) USING $method;
        SET enable_seqscan = off;
        SET enable_bitmapscan = off;
        INSERT INTO counted_$method SELECT i, i FROM generate_series(1, 100) i;} . join(q{}, map { qq{
        UPDATE counted_$method SET n = -n WHERE id = $_;
        SELECT n FROM counted_$method WHERE id = $_;
        DELETE FROM counted_$method WHERE id = 90 + $_;
        SELECT n FROM counted_$method WHERE id = $_;} } 1 .. 15) . qq{
        SELECT pg_stat_force_next_flush();
        SELECT i.idx_scan, idx_tup_read, i.idx_tup_fetch, t.idx_tup_fetch, seq_scan, n_tup_ins, n_tup_upd, n_tup_del
        FROM pg_stat_user_tables t JOIN pg_stat_user_indexes i USING (relid)
        WHERE indexrelname = 'counted_${method}_pkey'});
}
is(counters('holo'), counters('heap'), 'the counters of a table and its index');

# Each reader checks that it finds every tenth key, among others that come and go.
$node->sql(q{
    CREATE TABLE churn (id int PRIMARY KEY, n int UNIQUE) USING holo;
    INSERT INTO churn SELECT i, i FROM generate_series(0, 30000, 10) i});
$node->pgbench('--no-vacuum --protocol=prepared --client=3 --transactions=120 --random-seed=1', 0,
    [qr/processed: 360\/360/], [qr/^pgbench: setting random seed to 1\n$/], 'lookups beside splits and deletions', {
    'read@6' => q{\set first random(0, 2900) * 10
        DO $$DECLARE
            found_row record;
            rows int := 0;
            keys int[] := ARRAY(SELECT generate_series(0, 30000, 70));
        BEGIN
            FOR found_row IN SELECT id FROM churn WHERE id = ANY (keys) LOOP
                rows := rows + 1;
                ASSERT found_row.id = keys[rows];
            END LOOP;
            ASSERT rows = cardinality(keys);
        END$$;
        SELECT n FROM churn WHERE id = :first \gset
    },
    'write@3' => q{\set first random(0, 29) * 1000
        BEGIN;
        SELECT pg_advisory_xact_lock(:first);
        DELETE FROM churn WHERE id BETWEEN :first AND :first + 999 AND id % 10 <> 0;
        INSERT INTO churn SELECT i FROM generate_series(:first::int, :first + 999) i WHERE i % 10 <> 0;
        UPDATE churn SET n = -n WHERE id = :first;
        COMMIT;
    },
    'clean@1' => 'VACUUM (INDEX_CLEANUP on) churn' });
$node->has_clean_log(qr/unsupported format code/);

sub observe {
    my ($libraries) = @_;
    $node->configure(qq{
        shared_preload_libraries = '$libraries'
        pg_stat_statements.track_planning = on});
    $node->restart;
    $node->sql('CREATE EXTENSION IF NOT EXISTS pg_stat_statements');
    my %counts;
    for my $method (qw(heap holo)) {
        $node->sql(join q{}, 'SELECT pg_stat_statements_reset();', map { qq{
            SELECT a FROM on_$method.t WHERE id IN ($_, 20);
            UPDATE on_$method.t SET b = 0 WHERE id = $_;
            INSERT INTO on_$method.t VALUES (100 + $_);
            DELETE FROM on_$method.t WHERE id = 100 + $_;} } 1 .. 3);
        $counts{$method} = $node->sql(qq{
            SELECT replace(query, 'on_$method', ''), plans, calls, rows, shared_blks_hit > 0
            FROM pg_stat_statements WHERE query ~ 'on_$method\\.t' ORDER BY 1});
    }
    like($counts{heap}, qr/\|3\|3\|6\|t/, 'heap is counted');
    is($counts{holo}, $counts{heap}, 'pg_stat_statements');
    for my $analyzes (qw(off on)) {
        my $log = $node->error_of(qq{
            SET auto_explain.log_min_duration = 0;
            SET auto_explain.log_level = notice;
            SET auto_explain.log_verbose = on;
            SET auto_explain.log_analyze = $analyzes;
            SELECT a FROM on_holo.t WHERE id = 1});
        my $actual = $analyzes eq 'on' ? qr/ \(actual.* rows=1\b.*/ : qr//;
        like($log, qr/Custom Scan \(HoloLookup\) on on_holo.t .*$actual\n\s+Output: a\n/, 'auto_explain');
    }
    return;
}

subtest $_ => \&observe, $_ for 'holo, pg_stat_statements, auto_explain', 'auto_explain, pg_stat_statements, holo';

done_testing();
