# The Redis port: rights, atomicity, expiry, exposed tables, bad input, TLS, and dump and restore.
use strict;
use warnings;

use HoloKv;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = HoloKv->launch('kv');
my $dump = $node->basedir . '/dump.sql';
$node->sql('CREATE ROLE plain LOGIN');
$node->command_ok([ qw(pg_dump --username=plain), "--file=$dump", 'postgres' ],
    'a dump needs no right to keys that were never used');
is($node->ask('SET gone 1'), '+OK', 'the port serves once the extension is created');
$node->sql('DROP EXTENSION holo');
like($node->ask('GET gone'), qr/^-ERR .*CREATE EXTENSION/, 'and says so when it has been dropped');
$node->sql('CREATE EXTENSION holo; GRANT ALL ON holo.kv TO app');

$node->sql(q{
    ALTER TABLE holo.kv ENABLE ROW LEVEL SECURITY;
    CREATE POLICY everything ON holo.kv USING (current_user <> 'ann');
});
if ($node->sql('SHOW ssl_library') ne q{}) {
    my $folder = $node->data_dir;
    run_command([
        qw(openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost),
        -keyout => "$folder/server.key", -out => "$folder/server.crt"
    ]);
    chmod 0600, "$folder/server.key";
    $node->configure("ssl = on\nssl_cert_file = '$folder/server.crt'");
}
$node->sql('ALTER ROLE app BYPASSRLS');
$node->restart;
$node->await_port;
$node->passes('the port keeps its promises', 'behaviour.py', $node->{kv_port});
$node->passes('redis-py works', 'library.py', $node->{kv_port});

$node->sql(q{
    CREATE TABLE fired (role name);
    CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN INSERT INTO public.fired VALUES (current_user); RETURN NULL; END';
    CREATE TRIGGER watch AFTER DELETE ON holo.kv FOR EACH ROW EXECUTE FUNCTION fire();
    INSERT INTO holo.kv (key, value, expires) VALUES ('stale', '', 1);
});
$node->await(q{SELECT count(*) = 0 FROM holo.kv WHERE key = 'stale'});
is($node->sql('DROP TRIGGER watch ON holo.kv; TABLE fired'), q{}, 'expiry runs no trigger');

is($node->error_of(q{
    SET client_min_messages = error;
    BEGIN;
    CREATE PUBLICATION everything FOR ALL TABLES;
    CREATE POLICY unrelated ON fired USING (true);
    DROP POLICY unrelated ON fired;
    ROLLBACK;
}), q{}, 'a publication of all tables lets policies be dropped');

$node->ask('FLUSHALL');
$node->ask('SET kept yes PXAT 9999999999999');
$node->ask('SADD large ' . join q{ }, 1 .. 300);
$node->sql('CREATE DATABASE restored');
$node->command_ok([ 'pg_dump', "--file=$dump", 'postgres' ], 'keys are dumped');
$node->command_ok([ qw(psql -X -v ON_ERROR_STOP=1), "--file=$dump", 'restored' ], 'and restored');
my $guards = q{
    SELECT relrowsecurity, relforcerowsecurity FROM pg_class WHERE oid = 'holo.kv'::regclass;
    SELECT * FROM pg_policies WHERE tablename = 'kv' ORDER BY policyname;
};
is($node->sql($guards, 'restored'), $node->sql($guards), 'with their policies');

$node->configure("holo.kv_database = restored\nholo.kv_io_uring = off");
$node->restart;
$node->await_port;
is($node->ask("GET kept\nPEXPIRETIME kept\nSISMEMBER large 300\nHGET visit:2001-02-03:a:b n"),
    '$3 yes :9999999999999 :1 $1 2', 'the restored database serves them');
$node->passes('epoll serves as well', 'behaviour.py', $node->{kv_port},
    map { "Behaviour.test_$_" } qw(atomicity bad_input slow_reader));
$node->is_sound('the table is sound');
$node->has_clean_log(qr{wal_level});

done_testing;
