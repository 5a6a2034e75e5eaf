# What COPY FROM does over time: progress, cancelling, a full disk, memory, and rival sessions.
use strict;
use warnings;

use IPC::Run qw(start);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Symbol qw(gensym);
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init(extra => [ '--encoding=UTF8', '--no-locale', '--wal-segsize=1' ]);
$node->append_conf('postgresql.conf', $_)
  for 'shared_preload_libraries = holo', 'default_table_access_method = holo',
  'holo.total_threads = 4', 'holo.total_memory = 256MB', 'holo.enable_upkeep = off',
  'shared_buffers = 8MB', 'max_locks_per_transaction = 256', 'log_statement = none';
$node->start;

my $folder = PostgreSQL::Test::Utils::tempdir();
my @psql = ('psql', '-XAtq', '--dbname', $node->connstr('postgres'));

sub query { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }
sub error_of { my ($sql) = @_; return ($node->psql('postgres', $sql))[2]; }

sub await_progress
{
    my ($condition) = @_;
    return $node->poll_query_until('postgres', "SELECT $condition FROM pg_stat_progress_copy");
}

query('CREATE EXTENSION holo; CREATE TABLE t (k bigint)');

subtest 'the binary format' => sub {
    query(
        "CREATE TABLE given USING heap AS
        SELECT i, md5(i::text), nullif(i % 5, 0) / 7.0 AS n, ARRAY[i], date '2000-01-01' + i AS d
        FROM generate_series(1, 40000) i;
        CREATE TABLE taken (LIKE given);
        COPY given TO '$folder/binary' (FORMAT binary);
        COPY taken FROM '$folder/binary' (FORMAT binary)");
    is(query('SELECT count(*) FROM (TABLE given INTERSECT ALL TABLE taken) r'), 40000, 'rows');
    is(query(q{SELECT rows FROM holo.segments WHERE relation = 'taken'::regclass}),
        40000, 'in a segment');
};

subtest 'a client that pauses' => sub {
    my $pipe = gensym;
    my $client = start [ @psql, '-c', 'COPY t FROM STDIN WHERE k > 10' ], '<pipe', $pipe;
    $pipe->blocking(1);
    print {$pipe} map { "$_\n" } 1 .. 400_000;

    # Perl, psql and libpq each hold back up to 8 kB.
    ok( await_progress(
            q{type = 'PIPE' AND tuples_processed > 390000 AND tuples_excluded = 10
            AND bytes_processed > 2600000}),
        'progress shows the rows so far');
    print {$pipe} "11\n" x 600_000;
    close $pipe;
    $client->finish;
    is(query('SELECT count(*) FROM t; TRUNCATE t'), 999_990, 'the rest follow');
};

subtest 'an endless input' => sub {
    for my $stop (qw(cancel terminate))
    {
        my $client = start [ @psql, '-c', q{COPY t FROM PROGRAM 'yes 1'} ], '2>', \my $error;
        ok(await_progress('tuples_processed > 1000000'), 'is under way');
        query("SELECT pg_${stop}_backend(pid) FROM pg_stat_progress_copy");
        $client->finish;
        like($error, qr/due to (user request|administrator command)/, "stops on $stop");
        is(query('SELECT count(*) FROM t'), 0, 'and leaves no row');
    }
};

subtest 'a full disk' => sub {
    query("TRUNCATE t; INSERT INTO t VALUES (1);
        COPY (SELECT hashint8extended(i, 0) FROM generate_series(1, 600000) i) TO '$folder/noise'");
    my $error = error_of(
        "SELECT pg_backend_pid() AS pid \\gset
        \\setenv BACKEND :pid
        \\! prlimit --pid \$BACKEND --fsize=2000000
        COPY t FROM '$folder/noise'");
    like($error, qr/could not (extend|write).*COPY t, line/s, 'is an error');
    is(query('SELECT count(*) FROM t'), 1, 'that leaves the table as it was');
    is(query("COPY t FROM '$folder/noise'; SELECT count(*) FROM t"), 600001, 'and usable');
};

sub peak_megabytes
{
    my ($copy) = @_;
    my $status = query("$copy; SELECT pg_read_file('/proc/' || pg_backend_pid() || '/status')");
    return $status =~ /^VmHWM:\s*(\d+) kB/m ? $1 / 1024 : BAIL_OUT('no peak');
}

subtest 'memory' => sub {
    my $columns = join ', ', map { "c$_ int" } 1 .. 100;
    my $line = join ',', 1 .. 100;
    query("CREATE TABLE wide ($columns)");
    my ($short, $long) = map {
        peak_megabytes(
            "SET holo.max_threads = 1; COPY wide FROM PROGRAM 'yes $line | head -n $_' CSV")
    } 150_000, 1_500_000;

    # The longer one stages 1,000 MB more. The allocator alone moves a peak by up to 50.
    cmp_ok($long, '<', $short + 100, 'does not grow with the length');

    query(
        "CREATE TABLE scattered (k int, $columns) PARTITION BY LIST (k);
        SELECT format('CREATE TABLE p%s PARTITION OF scattered FOR VALUES IN (%1\$s)', i)
        FROM generate_series(1, 500) i \\gexec");
    append_to_file("$folder/round", join '', map { "$_,$line\n" } 1 .. 500);
    my $rounds = "yes $folder/round | head -n 1200 | xargs cat";
    cmp_ok(peak_megabytes("SET holo.max_threads = 1; COPY scattered FROM PROGRAM '$rounds' CSV"),
        '<', 480, 'has one budget for 480 MB over 500 partitions');
    is(query('SELECT count(*) FROM p77 WHERE k = 77 AND c100 = 100'), 1200, 'all of which arrive');
};

subtest 'two loaders and VACUUM' => sub {
    query('CREATE TABLE shared (k int PRIMARY KEY)');
    my @clients;
    for my $first (1, 2)
    {
        my @loads =
          map { ('-c', "COPY shared FROM PROGRAM 'seq ${_}000$first 2 ${_}6000'") } 1 .. 30;
        push @clients, start [ @psql, '-vON_ERROR_STOP=1', @loads ];
    }
    query('VACUUM shared') for 1 .. 20;
    ok($_->finish, 'no error') for @clients;
    is(query('SELECT count(*), count(DISTINCT k) FROM shared'), '180000|180000', 'every row once');
};

done_testing();
