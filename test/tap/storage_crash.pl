# Kills the server again and again under writers, auditors, flush, compaction and VACUUM, with a
# standby attached. Every snapshot must balance, and the indexes must agree with scans.
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

my $kills = $ENV{HOLO_KILLS} // 5;
my $seconds = $ENV{HOLO_SECONDS_PER_KILL} // 1;
my $accounts = 5000;
srand($ENV{HOLO_SEED} // 1);

my $primary = PostgreSQL::Test::Cluster->new('primary');
$primary->init(allows_streaming => 1);
$primary->append_conf(
    'postgresql.conf', qq{
    shared_preload_libraries = 'holo'
    restart_after_crash = on
    log_statement = none
    shared_buffers = 8MB
    max_connections = 30
    max_wal_size = 64MB
    wal_keep_size = 1GB
    hot_standby_feedback = on
    wal_consistency_checking = '@{[ $ENV{HOLO_CHECK_WAL} // '' ]}'
});
$primary->start;
$primary->safe_psql(
    'postgres', qq{
    CREATE EXTENSION holo;
    CREATE TABLE accounts (id int PRIMARY KEY, balance int, tag int, note text) USING holo;
    CREATE INDEX ON accounts (tag);
    CREATE TABLE sorted (LIKE accounts INCLUDING ALL) USING holo WITH (clustering_key = 'tag');
    CREATE TABLE marks (round int) USING holo;
    INSERT INTO accounts SELECT i, 0, i % 100, i FROM generate_series(1, $accounts) i;
    INSERT INTO sorted TABLE accounts;

    -- Raises an error unless each way of reading gives the same balanced accounts.
    CREATE FUNCTION audit(name regclass) RETURNS void LANGUAGE plpgsql AS \$\$
    DECLARE
        way text;
        digest bigint[];
        first bigint[];
    BEGIN
        FOREACH way IN ARRAY '{seqscan true,indexscan id > -1e9::int,bitmapscan tag >= 0}'::text[] LOOP
            PERFORM set_config('enable_' || other, (way ^@ other)::text, true)
               FROM unnest('{seqscan,indexscan,bitmapscan}'::text[]) other;
            EXECUTE format('SELECT ARRAY[sum(balance), count(*) FILTER (WHERE id > 0),
                                         count(*) - count(DISTINCT id), sum(length(note) + tag)]
                              FROM %s WHERE %s', name, substring(way FROM ' .*')) INTO digest;
            first := coalesce(first, digest);
            IF digest[1:3] <> '{0,$accounts,0}' OR digest <> first THEN
                RAISE '% by % gives %, after %', name, way, digest, first;
            END IF;
        END LOOP;
    END \$\$;
});
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->append_conf('postgresql.conf',
    "wal_retrieve_retry_interval = 100ms\nmax_standby_streaming_delay = 100ms");
$standby->start;

my $pick = qq{\\set a random(1, $accounts - 20)\n\\set b :a + random(1, 20)\n\\set n random(1, 99)\n};
my $audit = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT audit('%T'); SELECT audit('%T'); END;";

# Each script's weight and text. It is run on both tables, which %T stands for.
my @scripts = (
    [ 200, qq{$pick BEGIN;
        UPDATE %T SET balance = balance - :n WHERE id = :a;
        UPDATE %T SET balance = balance + :n, tag = :n WHERE id = :b;
        END;} ],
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
    [ 2, qq{$pick BEGIN;
        SELECT pg_advisory_xact_lock(1);
        DELETE FROM %T WHERE id < -1000000;
        COPY %T FROM PROGRAM 'seq -f %.0f,0,1,x -1000500 -1000001' (FORMAT csv);
        \\if :n < 50
        ROLLBACK;
        \\else
        END;
        \\endif} ],
    [ 2, $audit ],
    [ 6, "SELECT holo.flush('%T');" ],
    [ 2, "SELECT holo.compact('%T');" ],
    [ 2, 'VACUUM (FREEZE) %T;' ]);

my $folder = PostgreSQL::Test::Utils::tempdir();
my $script_count = 0;

sub script_arguments
{
    my ($weight, $text) = @{ $_[0] };
    return map {
        my $path = "$folder/" . $script_count++;
        append_to_file($path, $text =~ s/%T/$_/gr);
        ('--file', "$path\@$weight");
    } qw(accounts sorted);
}

sub start_clients
{
    my ($node, $clients, @arguments) = @_;
    return IPC::Run::start(
        [
            'pgbench', '--no-vacuum', '--time=600', '--max-tries=100', "--client=$clients",
            '--random-seed=' . int(rand(1e9)), @arguments, $node->connstr('postgres')
        ],
        '&>', \my $ignored);
}

my @writers = map { script_arguments($_) } @scripts;
my @auditors = ('--rate=10', script_arguments([ 1, $audit ]));

for my $round (1 .. $kills) {
    my @clients = (start_clients($primary, 5, @writers), start_clients($standby, 1, @auditors));
    sleep($seconds * (0.5 + rand()));
    my $victim = $primary->safe_psql(
        'postgres', "INSERT INTO marks VALUES ($round);
        SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'");
    kill 'KILL', $victim;
    $clients[0]->finish;
    $clients[1]->kill_kill;
    $primary->poll_query_until('postgres', 'SELECT true') or die 'the primary did not recover';

    is($primary->safe_psql('postgres', 'SELECT count(*) FROM marks'),
        $round, "no commit is lost in crash $round");
    is($primary->psql('postgres', $audit =~ s/%T/$_/gr), 0, "$_ balances after crash $round")
      for qw(accounts sorted);
}

my $digest = 'SELECT count(*), sum(hashtext(t::text)) FROM (TABLE accounts UNION ALL TABLE sorted) t';
my $before = $primary->safe_psql('postgres', $digest);
$primary->safe_psql('postgres', "SELECT holo.compact('accounts'), holo.compact('sorted')");
is($primary->safe_psql('postgres', $digest), $before, 'compaction keeps the rows');
$primary->wait_for_catchup($standby);
$standby->promote;
is($standby->safe_psql('postgres', $digest), $before, 'the promoted standby has them too');

my $expected = qr/deadlock detected|conflict with recovery|canceling/;
for my $node ($primary, $standby) {
    my @errors = grep { /ERROR|PANIC|TRAP|WARNING:  (?!terminating)|signal (?!9)/ && !/$expected/ }
      split /\n/, slurp_file($node->logfile);
    is_deeply(\@errors, [], 'no errors on the ' . $node->name);
}

done_testing();
