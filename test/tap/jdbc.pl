# The JDBC driver reads the engine's results with a fetch size, as it reads heap's.
use strict;
use warnings;

use HoloNode;
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my $node = HoloNode->launch('main', q{listen_addresses = '127.0.0.1'});
$node->sql(q{
    CREATE SCHEMA holo_tables;
    CREATE SCHEMA heap_tables;
    CREATE TABLE heap_tables.t AS
        SELECT i, i % 50 AS k, 'row ' || i AS s, i / 8.0 AS n, date '2020-01-01' + i % 400 AS day
        FROM generate_series(1, 30000) i;
    CREATE TABLE holo_tables.t USING holo AS TABLE heap_tables.t});
$node->sql(q{SELECT holo.flush('holo_tables.t')});

my @queries = (
    'SELECT s, n, day FROM t WHERE k <= ?',
    'SELECT a.s, b.n FROM t a JOIN t b ON a.i = b.i + 1 WHERE a.k <= ?',
    'SELECT s, sum(n) FROM t WHERE k <= ? GROUP BY 1',
    'SELECT s, rank() OVER (PARTITION BY day ORDER BY n) FROM t WHERE k <= ? ORDER BY s');

sub readings {
    my ($schema) = @_;
    my $url = "jdbc:postgresql://127.0.0.1:@{[ $node->port ]}/postgres?currentSchema=$schema"
      . "&user=@{[ $node->sql('SELECT user') ]}&options=-c%20holo.enable_vectorized=require";
    my ($output, $errors) = run_command(
        [ 'java', '-XX:TieredStopAtLevel=1', '-cp', '/usr/share/java/postgresql.jar',
          'test/tap/Fetcher.java', $url, @queries ]);
    is($errors, q{}, "$schema: no error");
    return $output;
}

my $expected = readings('heap_tables');
like($expected, qr/^7200[ ]\S+[ ]7800[ ]/mx, 'results take several fetches');
is(readings('holo_tables'), $expected, "holo's rows are heap's");

done_testing();
