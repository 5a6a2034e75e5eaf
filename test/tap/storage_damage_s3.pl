# holo.verify looks at what S3 has, even while the cache can still answer queries.
use strict;
use warnings;

use HoloNode;
use HoloS3;
use Test::More;

my $s3 = HoloS3->start;
my $node = HoloNode->launch('node', "autovacuum = off\nholo.enable_upkeep = off");
$node->sql($s3->server_sql('lake') . q{
    CREATE TABLE t USING holo AS SELECT i, md5(i::text) FROM generate_series(1, 5000) i;
    CALL holo.move_to_cold('t', 'lake');
});
my $key = $node->sql('SELECT object FROM holo.segments');
my $verify = q{SELECT structure, object FROM holo.verify('t')};
my $rows = $node->digest('t');
is($node->sql($verify), q{}, 'the object is sound');

my $bytes = $s3->get($key);
substr($bytes, length($bytes) / 2, 1) ^= "\1";
$s3->put($key, $bytes);
is($node->sql($verify), "cold object|$key", 'a flipped bit is named');
is($node->digest('t'), $rows, 'and the cache is left as it was');

$s3->faults({ match => q{.}, fault => 'deny' });
like($node->error_of($verify), qr/could not .*\Q$key\E/, 'a refusal is an error, and no damage');
$s3->faults;

$s3->remove($key);
is($node->sql($verify), "cold object|$key", 'a missing object is named');

done_testing();
