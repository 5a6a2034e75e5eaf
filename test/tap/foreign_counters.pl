# Writers of a foreign table lose no update while its rows move to the server, nor in a crash.
use strict;
use warnings;

use HoloNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = HoloNode->launch('node');
my $folder = PostgreSQL::Test::Utils::tempdir();
$node->sql(qq{
    CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint 'file://$folder/lake');
    CREATE FOREIGN TABLE counters (id int, n int) SERVER lake OPTIONS (path 'counters/');
    CREATE TABLE additions (id int);
    INSERT INTO counters SELECT i, 0 FROM generate_series(0, 2999) i;
    SELECT holo.flush('counters');
});

my %scripts = (
    'add@20' => q{WITH done AS (UPDATE counters SET n = n + 1 WHERE id = :id RETURNING id)
        INSERT INTO additions TABLE done;},
    'lock@10' => q{BEGIN;
        SELECT n FROM counters WHERE id = :id FOR UPDATE \gset
        UPDATE counters SET n = :n + 1 WHERE id = :id;
        INSERT INTO additions VALUES (:id);
        COMMIT;},
    'flush@1' => q{SELECT holo.flush('counters');},
    'compact@1' => q{SELECT holo.compact('counters');});
append_to_file("$folder/" . s/@.*//r, "\\set id random_zipfian(0, 2999, 1.5)\n$scripts{$_}\n")
  for keys %scripts;
$node->command_checks_all(
    [ 'pgbench', qw(--no-vacuum --client=4 --transactions=150 --random-seed=1),
      (map { "--file=$folder/$_" } sort keys %scripts), 'postgres' ],
    0, [qr{processed: 600/600}], [], 'the writers finish');

my $differences = q{
    SELECT count(*), count(*) FILTER (WHERE n <> coalesce(added, 0)), sum(n) > 500
    FROM counters LEFT JOIN (SELECT id, count(*) AS added FROM additions GROUP BY 1) a USING (id)
};
is($node->sql($differences), '3000|0|t', 'every addition counts once');
$node->stop('immediate');
$node->start;
is($node->sql($differences), '3000|0|t', 'after a crash too');
is($node->sql(q{SELECT * FROM holo.verify('counters')}), q{}, 'the table is sound');
$node->has_clean_log;
done_testing();
