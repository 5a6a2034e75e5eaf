# The options ttl_column and ttl, with the background workers at work.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use HoloNode;
use IPC::Run qw(start);
use PostgreSQL::Test::Utils;
use Symbol qw(gensym);
use Test::More;

my $node = HoloNode->launch(
    'main', q{
    default_table_access_method = holo
    holo.upkeep_delay = 50ms
    autovacuum = off
});
my $ttl = q{WITH (ttl_column = 'at', ttl = '10 days')};
my $old = q{now() - interval '20 days'};

sub settles {
    my ($query, $expected, $name, $server) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    $server //= $node;
    $server->poll_query_until('postgres', $query, $expected);
    return is($server->sql($query), $expected, $name);
}

sub is_logged {
    my ($pattern, $name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return ok($node->wait_for_log($pattern, 0), $name);
}

# Starts a session and waits until it has run the statements. The function that it returns ends it.
sub hold_session {
    my ($sql) = @_;
    my $pipe = gensym;
    my $client = start [ 'psql', '-XAtq', $node->connstr('postgres') ], '<pipe', $pipe, '>', \my $output;
    $pipe->autoflush(1);
    print {$pipe} "$sql;\nSET application_name = held;\n";
    $node->await(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE application_name = 'held'});
    return sub { print {$pipe} @_; close $pipe; $client->finish; return $output; };
}

# Has the workers expire a row of another table, so that they have had their chance.
$node->sql("CREATE TABLE canary (at timestamptz) $ttl");

sub let_workers_run {
    for (1 .. 3) {
        $node->sql("INSERT INTO canary VALUES ($old)");
        $node->await('SELECT count(*) = 0 FROM canary');
    }
    return;
}

subtest 'rows of every type, in every place' => sub {
    $node->sql('CREATE DOMAIN moment AS timestamp');
    for my $type (qw(timestamptz timestamp date moment)) {
        my $rows = "INSERT INTO t_$type SELECT i, CASE i % 4 WHEN 0 THEN $old WHEN 1 THEN now()
            WHEN 2 THEN 'infinity' END FROM generate_series";
        $node->sql(qq{
            CREATE TABLE t_$type (id int PRIMARY KEY, at $type);
            $rows (1, 2000) i; SELECT holo.flush('t_$type');
            UPDATE t_$type SET at = CASE id WHEN 4 THEN now() ELSE '-infinity' END WHERE id IN (4, 5);
            $rows (2001, 2400) i;
            ALTER TABLE t_$type SET (ttl_column = 'at', ttl = '10 days')});
    }
    settles("SELECT count(*), count(at), count(*) FILTER (WHERE id = 4) FROM t_$_",
        '1800|1200|1', "$_: only the old ones go")
      for qw(timestamptz timestamp date moment);
};

subtest 'time alone' => sub {
    $node->sql(qq{CREATE TABLE soon (at timestamptz) $ttl;
        INSERT INTO soon VALUES (now() - interval '10 days' + interval '1.5 s'), (now())});
    settles('SELECT count(*) FROM soon', 1, 'makes a row expire');
    $node->sql(qq{SET holo.enable_upkeep = off; INSERT INTO soon VALUES ($old)});
    $node->restart;
    settles('SELECT count(*) FROM soon', 1, 'and a restart loses no work');
};

subtest 'an idle table' => sub {
    my $scans = q{SELECT seq_scan FROM pg_stat_user_tables WHERE relname = 'soon'};
    let_workers_run();
    my $before = $node->sql($scans);
    let_workers_run();
    is($node->sql($scans), $before, 'is not scanned again');
};

subtest 'partitions, and cold segments' => sub {
    $node->create_lake('lake');
    $node->sql(qq{
        CREATE TABLE events (k int, at timestamptz) PARTITION BY LIST (k) WITH (orientation = 'column');
        CREATE TABLE hot PARTITION OF events FOR VALUES IN (0);
        CREATE TABLE cold PARTITION OF events FOR VALUES IN (1);
        INSERT INTO events SELECT i % 2, $old FROM generate_series(1, 6000) i;
        INSERT INTO events VALUES (0, now())});
    $node->sql(q{CALL holo.move_to_cold('cold', 'lake')});
    my $finish = hold_session('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM canary');
    $node->sql(q{ALTER TABLE events SET (ttl_column = 'at', ttl = '10 days')});
    settles('SELECT count(*) FROM events', 1, 'expire');
    is($finish->('SELECT count(*) FROM events'), "6001\n", 'but not for an older snapshot');
    $node->sql(q{SELECT holo.flush('events')});
    settles(q{SELECT count(*) FROM holo.segments WHERE relation = 'cold'::regclass},
        0, 'and their segments are dropped');
};

subtest 'foreign keys and triggers' => sub {
    $node->sql(qq{
        CREATE ROLE keeper; GRANT CREATE ON SCHEMA public TO keeper; SET ROLE keeper;
        CREATE TABLE parent (id int PRIMARY KEY, at timestamptz);
        CREATE TABLE cascaded (id int REFERENCES parent ON DELETE CASCADE);
        CREATE TABLE nulled (id int REFERENCES parent ON DELETE SET NULL) USING heap;
        CREATE TABLE holder (id int REFERENCES parent DEFERRABLE INITIALLY DEFERRED);
        CREATE TABLE audit (id int, who name);
        CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql AS \$\$ BEGIN
            INSERT INTO audit VALUES (OLD.id, current_user);
            RETURN CASE WHEN OLD.id <> 30 THEN OLD END;
        END \$\$;
        CREATE TRIGGER record BEFORE DELETE ON parent FOR EACH ROW EXECUTE FUNCTION record();
        INSERT INTO parent SELECT i, $old FROM generate_series(1, 300) i;
        SELECT holo.flush('parent');
        INSERT INTO cascaded VALUES (1), (20); INSERT INTO nulled VALUES (2);
        INSERT INTO holder VALUES (20);
        ALTER TABLE parent SET (ttl_column = 'at', ttl = '10 days')});
    my $left = q{SELECT array_agg(id ORDER BY id) FROM parent};
    settles($left, '{20,30}', 'keep only the rows that they must');
    is($node->sql('SELECT *, (SELECT id IS NULL FROM nulled) FROM cascaded'), '20|t', 'and act');
    is($node->sql('SELECT count(DISTINCT id), min(who), max(who) FROM audit'),
        '299|keeper|keeper', 'as the owner');
    is_logged(qr/could not delete 2 expired rows of table public.parent\n.*"holder_id_fkey"/,
        'which the log reports');
    $node->sql('DELETE FROM holder; DROP TRIGGER record ON parent');
    settles($left, q{}, 'until the obstacles are gone');
};

subtest "the owner's rights" => sub {
    $node->sql(qq{
        CREATE TABLE private (n int); SET ROLE keeper;
        CREATE TABLE bold (id int, at timestamptz) $ttl;
        CREATE FUNCTION reach() RETURNS trigger LANGUAGE plpgsql AS \$\$ BEGIN
            IF OLD.id = 1 THEN RESET ROLE; ELSE RESET SESSION AUTHORIZATION; END IF;
            INSERT INTO private VALUES (1);
            RETURN OLD;
        END \$\$;
        CREATE CONSTRAINT TRIGGER reach AFTER DELETE ON bold INITIALLY DEFERRED
            FOR EACH ROW WHEN (OLD.id < 3) EXECUTE FUNCTION reach();
        CREATE TABLE fenced (id int, at timestamptz) $ttl;
        CREATE POLICY even ON fenced USING (id % 2 = 0) WITH CHECK (true);
        ALTER TABLE fenced ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        INSERT INTO fenced SELECT i, $old FROM generate_series(1, 10) i;
        INSERT INTO bold SELECT i, $old FROM generate_series(1, 3) i});
    settles('SELECT count(*), (SELECT count(*) FROM private) FROM bold', '2|0', 'are all it has');
    settles('SELECT count(*) FROM fenced', 5, 'with its policies');
    is_logged(qr/5 expired rows of table public.fenced\n.*a policy/, 'whose effect is reported');
    $node->sql('DROP TABLE bold, fenced');
};

subtest 'a locked row' => sub {
    $node->sql(qq{CREATE TABLE busy (id int, at timestamptz);
        INSERT INTO busy SELECT i, $old FROM generate_series(1, 100) i; SELECT holo.flush('busy')});
    my $finish = hold_session('BEGIN; SELECT FROM busy WHERE id IN (7, 8) FOR UPDATE');
    $node->sql(q{ALTER TABLE busy SET (ttl_column = 'at', ttl = '10 days')});
    settles('SELECT count(*) FROM busy', 2, 'holds back no other');
    $finish->('UPDATE busy SET at = now() WHERE id = 7; COMMIT');
    settles('SELECT array_agg(id) FROM busy', '{7}', 'and is judged anew afterwards');
};

subtest 'a restore' => sub {
    my $finish = hold_session(qq{SET check_function_bodies = off; SET row_security = off;
        CREATE TABLE restored (id int, at date) $ttl; ALTER TABLE restored OWNER TO keeper;
        COPY restored FROM PROGRAM 'echo 1,2000-01-01' CSV});
    let_workers_run();
    is($finish->('SELECT count(*) FROM restored'), "1\n", 'keeps its rows');
    settles('SELECT count(*) FROM restored', 0, 'until it ends');
    like((run_command([ 'pg_dump', '-st', 'restored', $node->connstr('postgres') ]))[0],
        qr/WITH \(ttl_column=at, ttl='10 days'\)/, 'and a dump has the options');
};

subtest 'a subscriber' => sub {
    $node->configure("wal_level = logical\nmax_wal_senders = 2");
    $node->restart;
    my $subscriber = HoloNode->launch('subscriber');
    my $table = 'CREATE TABLE shared (id int PRIMARY KEY, at timestamptz)';
    $node->sql(qq{$table; CREATE PUBLICATION feed FOR TABLE shared;
        INSERT INTO shared SELECT i, CASE WHEN i > 9 THEN $old END FROM generate_series(1, 500) i;
        SELECT holo.flush('shared')});
    $subscriber->sql(qq{$table;
        CREATE SUBSCRIPTION feed CONNECTION '@{[ $node->connstr ]} dbname=postgres' PUBLICATION feed});
    settles('SELECT count(*) FROM shared', 500, 'has the rows', $subscriber);
    $node->sql(q{ALTER TABLE shared SET (ttl_column = 'at', ttl = '10 days')});
    settles('SELECT count(*) FROM shared', 9, 'and sees them expire', $subscriber);
};

$node->is_sound('the tables are sound');
$node->has_clean_log(qr/could not delete|terminating/);

done_testing();
