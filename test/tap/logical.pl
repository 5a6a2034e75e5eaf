# Logical replication out of holo tables and into them. Heap twins go the same way.
use strict;
use warnings;

use HoloNode;
use Test::More;

my $settings = "autovacuum = off\nholo.enable_upkeep = off\nshared_buffers = 16MB";
my $publisher = HoloNode->launch('publisher', $settings, allows_streaming => 1);
my $subscriber = HoloNode->launch('subscriber', "$settings\nwal_retrieve_retry_interval = 1ms");

my %identities = (
    keyed => 'DEFAULT',
    indexed => 'USING INDEX %T_identity',
    whole => 'FULL',
    nameless => 'NOTHING');
my @tables = sort keys %identities;

# Rows are flushed and anchored before the WAL level and their identity change.
for my $table (@tables) {
    $publisher->create_twins($table);
    $publisher->churn($table, 1);
    $publisher->change_twins($table, "
        ALTER TABLE %T ALTER n SET NOT NULL;
        CREATE UNIQUE INDEX %T_identity ON %T (n, id);
        ALTER TABLE %T REPLICA IDENTITY $identities{$table}");
}
$publisher->configure("wal_level = logical\nlogical_decoding_work_mem = 64kB");
$publisher->restart;

# Returns the changes since the last call by table, each sorted, with the table's name left out.
sub decode {
    my %changes;
    my $lines = $publisher->sql(
        q{SELECT data FROM pg_logical_slot_get_changes('slot', NULL, NULL)});
    for my $line (sort split /\n/, $lines) {
        push @{ $changes{$1} }, $2 if $line =~ /^table ([^:]+): (.*)/;
    }
    return \%changes;
}

sub decodes_as_heap {
    my ($table, $test_name) = @_;
    my $changes = decode();
    my $expected = $changes->{"public.${table}_twin"} // ['some change'];
    return is_deeply($changes, { map { ("public.$_" => $expected) } $table, "${table}_twin" },
        $test_name);
}

# Heap leaves out an updated row's unchanged TOAST values, and holo sends those of a flushed row.
my $narrow = 'length(note) < 100';
$publisher->sql(q{SELECT pg_create_logical_replication_slot('slot', 'test_decoding')});
for my $table (@tables) {
    $publisher->change_twins($table, qq{
        UPDATE %T SET id = -id WHERE id % 70 = 0 AND $narrow;
        UPDATE %T SET note = note || 'x' WHERE id % 125 = 0;
        BEGIN; DELETE FROM %T; ROLLBACK;
        COPY %T FROM PROGRAM 'seq -f %.0f,5,loaded 1 2000' CSV;
        INSERT INTO %T SELECT id + 2000, n, note FROM %T WHERE id BETWEEN 1 AND 2000;
        INSERT INTO %T VALUES (10022, 0, 'new') ON CONFLICT (id) DO UPDATE SET n = 1000;
    });
    $publisher->sql("SELECT holo.compact('$table')");
    $publisher->change_twins($table, 'DELETE FROM %T WHERE id % 2 = 0');
    decodes_as_heap($table, "changes under identity $identities{$table} decode as heap's do");
}
$publisher->sql("SELECT holo.flush('$_'); VACUUM FREEZE $_; SELECT holo.compact('$_')") for @tables;
$publisher->sql('VACUUM FULL whole; ALTER TABLE keyed_twin SET ACCESS METHOD holo;
    ALTER TABLE keyed_twin SET ACCESS METHOD heap');
is_deeply(decode(), {}, 'upkeep and rewrites emit nothing');

$publisher->change_twins('whole', q{
    INSERT INTO %T SELECT 2, 2, string_agg(md5(i::text), '') FROM generate_series(1, 1000) i;
    BEGIN; SELECT FROM holo.compact('whole'); UPDATE %T SET n = 3 WHERE id = 2; ROLLBACK;
    BEGIN; ALTER TABLE %T ADD late int8 DEFAULT 1; UPDATE %T SET n = 4 WHERE id = 2; ROLLBACK;
    DELETE FROM %T WHERE id = 2;
});
decodes_as_heap('whole', 'a wide row decodes after its anchor has outlived rollbacks');
$publisher->sql(q{SELECT pg_drop_replication_slot('slot')});

# The subscriber's tables are all holo's, so one of each pair is fed by heap.
my @published = qw(keyed indexed whole);
my @pairs = map { ($_, "${_}_twin") } @published;
$publisher->sql('CREATE PUBLICATION changes FOR TABLE ' . join q{,}, @pairs);
$subscriber->change_twins($_,
    'CREATE TABLE %T (id int NOT NULL, n int NOT NULL, note text) USING holo')
  for @published;
$subscriber->change_twins('keyed', 'ALTER TABLE %T ADD PRIMARY KEY (id)');
$subscriber->change_twins('indexed', 'ALTER TABLE %T ADD PRIMARY KEY (n, id)');
my $source = $publisher->connstr('postgres') =~ s/'//gr;
$subscriber->sql(
    "CREATE SUBSCRIPTION changes CONNECTION '$source' PUBLICATION changes WITH (streaming)");
$subscriber->wait_for_subscription_sync($publisher, 'changes');

sub is_replicated {
    my ($test_name) = @_;
    $publisher->wait_for_catchup('changes');
    is($subscriber->digest(@pairs), $publisher->digest(map { ("${_}_twin") x 2 } @published),
        $test_name);
    return $subscriber->sql(join q{}, map { "SELECT holo.flush('$_');" } @pairs);
}

is_replicated('the first copy arrives');
$publisher->churn($_, 2) for qw(keyed indexed);
is_replicated('so do loads, updates and mass deletes');

# With no key, the subscriber scans its table for each row.
for my $table (@published) {
    $publisher->change_twins($table, q{
        INSERT INTO %T SELECT 4, 4, string_agg(md5(i::text), '') FROM generate_series(1, 1000) i});
}
is_replicated('and wide rows');
for my $table (@published) {
    $publisher->sql("SELECT holo.flush('$table')");
    $publisher->change_twins($table, q{
        UPDATE %T SET n = n + 1 WHERE id % 1000 = 125 OR id = 4;
        UPDATE %T SET id = -id WHERE id IN (1, 4, 10125);
        DELETE FROM %T WHERE id % 500 = 375;
    });
}
is_replicated('rows that are flushed on both sides are updated and deleted');
$publisher->change_twins('keyed', q{TRUNCATE %T; INSERT INTO %T VALUES (1, 1, 'one')});
is_replicated('a table is truncated');

$subscriber->is_sound('the subscriber is sound');
$_->has_clean_log for $publisher, $subscriber;
done_testing();
