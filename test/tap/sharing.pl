# How concurrent sessions share threads and memory, and the caps on a role.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use HoloNode;
use IPC::Run qw(start);
use Test::More;

my $node = HoloNode->launch('main', q{
    holo.total_threads = 4
    holo.total_memory = 64MB
    holo.enable_upkeep = off
});
$node->sql(q{
    CREATE TABLE t (i int) USING holo;
    COPY t FROM PROGRAM 'seq 700000';
    VACUUM ANALYZE t;
    CREATE ROLE capped LOGIN;
    GRANT SELECT ON t TO capped;
    ALTER ROLE capped SET holo.role_threads = 2;
    ALTER ROLE capped SET holo.role_memory = '24MB';
});

my %clients;

# Starts a session under a name. It runs the statements and then stays, until it is stopped.
sub begin {
    my ($name, $role, $sql) = @_;
    my $address = $node->connstr('postgres') . " user=$role application_name=$name";
    my @commands = map { ('-c', $_) } $sql, 'SELECT pg_sleep(3600)';
    $clients{$name} =
      start [ 'psql', '-X', '-vON_ERROR_STOP=1', '-d', $address, @commands ], '>&', \my $output;
    return;
}

sub end {
    my @names = @_;
    for my $name (@names) {
        my $session = "FROM pg_stat_activity WHERE application_name = '$name'";
        $node->sql("SELECT pg_terminate_backend(pid) $session");
        delete($clients{$name})->finish;
        $node->await("SELECT count(*) = 0 $session");
    }
    return;
}

my $sessions = 'holo.sessions JOIN pg_stat_activity USING (pid)';

sub threads_become {
    my ($expected, $test_name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return ok($node->await(qq{
        SELECT string_agg(application_name || '=' || threads, ' ' ORDER BY application_name)
            = '$expected' FROM $sessions
    }), $test_name);
}

sub as_capped {
    my ($sql, $options) = @_;
    $node->psql('postgres', $sql, stdout => \my $output, stderr => \my $error, on_error_stop => 0,
        connstr => $node->connstr('postgres') . ' user=capped ' . ($options // q{}));
    return $output . $error;
}

my $owner = $node->sql('SELECT current_user');
my $endless = 'SELECT count(*) FROM t a, (SELECT i FROM t LIMIT 50000) b WHERE (a.i # b.i) % 7 = 0';
my $short = 'SELECT count(*), sum(i) FROM t WHERE i % 2 = 0';

begin('first', $owner, $endless);
threads_become('first=4', 'a lone query has every thread');
begin('second', $owner, $endless);
threads_become('first=2 second=2', 'and gives half back when another arrives');
is($node->sql($short), '350000|122500350000', 'a short query runs beside them');
end('first');
threads_become('second=4', 'a running query takes the threads that come free');
end('second');

begin('first', 'capped', "SET holo.max_threads = 4; $endless");
threads_become('first=2', 'a role has its cap');
begin('second', 'capped', $endless);
threads_become('first=1 second=1', 'which its sessions share');
begin('third', $owner, $endless);
threads_become('first=1 second=1 third=2', 'and others have the rest');
end(qw(first second third));

for my $setting (qw(holo.role_threads holo.role_memory)) {
    like(as_capped($_), qr/permission denied/, "refused: $_")
      for "SET $setting = 0", "RESET $setting", "ALTER ROLE capped RESET $setting";
    like(as_capped(q{}, "options=-c$setting=0"), qr/permission denied/, 'refused at login');
}
as_capped('ALTER ROLE capped RESET ALL');
is(as_capped('RESET ALL; DISCARD ALL; SHOW holo.role_threads; SHOW holo.role_memory'),
    "2\n24MB", 'resetting everything keeps the caps');
like(as_capped('TABLE holo.sessions'), qr/permission denied/, 'the view is for monitoring roles');

# The rows of a top-N cannot spill, and a cursor keeps them. These take about 1 kB each.
sub top {
    my ($rows) = @_;
    return "SELECT length(s) FROM (SELECT repeat('x', 500) || i AS s FROM t WHERE i <= $rows
                                   ORDER BY s LIMIT $rows) top";
}

sub hold {
    my ($name, $role, @queries) = @_;
    my $cursors = join q{;},
      map { "DECLARE c$_ NO SCROLL CURSOR FOR $queries[$_]; FETCH c$_" } 0 .. $#queries;
    begin($name, $role, "BEGIN; $cursors");
    $node->await("SELECT wait_event = 'PgSleep' FROM $sessions WHERE application_name = '$name'");
    return $node->sql('SELECT sum(memory_bytes) / 1024 / 1024 FROM holo.sessions');
}

my $groups = 'SELECT count(*) FROM (SELECT i, count(*) FROM t GROUP BY 1) groups';

cmp_ok(hold('first', $owner, (top(10_000)) x 6),
    '>', 60, 'cursors hold nearly all the memory');
is($node->sql("$short; $groups"), "350000|122500350000\n700000", 'other queries still run');
end('first');

cmp_ok(hold('first', 'capped', top(13_000)), '>', 10, 'a role holds much of its cap');
like(as_capped('SET holo.max_memory = 0;' . top(13_000)),
    qr/more memory than "holo.role_memory" allows/, 'its other sessions have only the rest');
is(as_capped($groups), '700000', 'in which they spill');
end('first');
like(as_capped(top(13_000)), qr/^501\n/, 'the memory comes back');

done_testing();
