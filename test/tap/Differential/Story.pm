# The life of one random table, as statements: changes and upkeep, in and out of transactions, under
# cursors, and beside a second session with an old snapshot.
package Differential::Story;

use strict;
use warnings;

use Differential::Changes qw(change load insert assignment some_rows);
use Differential::Definitions qw(new_table create_table alter_table new_index leaves);
use Differential::Keys qw(by_key);
use Differential::Queries qw(condition query plan_settings check);
use Differential::Random qw(pick chance few);
use Differential::Statement qw(command rows statement unordered_change);
use Exporter 'import';
use Storable qw(dclone);
our @EXPORT_OK = qw(story);

sub move {
    my ($table) = @_;
    return command(q{CALL move('} . pick(leaves($table)) . q{', '} . pick(qw(cold cold cold hot)) . q{')});
}

sub upkeep {
    my ($table) = @_;
    return move($table) if $table->{may_be_cold} && chance(0.4);
    return command('SELECT FROM holo_leaves() leaf WHERE holo.' . pick(qw(flush flush compact)) . '(leaf) IS NULL');
}

sub vacuum {
    return command('VACUUM '
          . pick(q{}, q{}, 'FREEZE', 'ANALYZE', 'FULL', '(INDEX_CLEANUP off)', '(INDEX_CLEANUP on)') . ' t');
}

sub audit {
    my ($table) = @_;
    return command('TABLE damage'), map { rows("TABLE $_") } 't', 'notes', $table->{has_child} ? 'child' : ();
}

# The second session takes back what it does, and so never holds a lock that the first would wait for.
# While the first has a transaction open, a write would wait for it, and so could KEY SHARE.
sub ask_second_session {
    my ($table, $may_write) = @_;
    return () if !$table->{has_old_snapshot};
    my @kinds = ((query($table) =~ s/^COPY \((.*)\) TO STDOUT$/$1/sr) x 4,
        'SELECT id FROM t WHERE ' . some_rows($table) . ' FOR '
          . pick('UPDATE', $may_write ? 'KEY SHARE' : 'SHARE') . ' SKIP LOCKED');
    push @kinds, map { "$_ WHERE " . some_rows($table) . ' RETURNING id' }
      'DELETE FROM t', 'UPDATE t SET ' . assignment($table)
      if $may_write;
    return rows('SELECT ask_second_session($sql$' . pick(@kinds) . '$sql$)');
}

sub toggle_old_snapshot {
    my ($table) = @_;
    return () if $table->{persistence} eq 'TEMP';
    $table->{has_old_snapshot} = !$table->{has_old_snapshot};
    return command(q{SELECT dblink_exec('second', '}
          . ($table->{has_old_snapshot} ? 'BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$BEGIN END$$' : 'COMMIT')
          . q{')});
}

# These wait for old snapshots.
sub index_concurrently {
    my ($table) = @_;
    return () if $table->{has_old_snapshot} || $table->{may_be_foreign};
    return chance(0.5) && !$table->{is_partitioned} ? new_index($table, 'CONCURRENTLY')
      : command('REINDEX TABLE CONCURRENTLY ' . pick(leaves($table)));
}

sub work {
    my ($table) = @_;
    return few(3, sub {
        (chance(0.2) ? by_key($table) : change($table), check($table), chance(0.3) ? ask_second_session($table) : ()) });
}

sub busy_work { my ($table) = @_; return few(2, sub { (work($table), chance(0.5) ? upkeep($table) : ()) }); }

sub savepoint {
    my ($table) = @_;
    return command('SAVEPOINT s'), busy_work($table), chance(0.3) ? savepoint($table) : (),
      map { command("$_ s") } chance(0.6) ? 'ROLLBACK TO' : (), 'RELEASE';
}

# The rows that a cursor gives before and after some work are, together, those of its snapshot.
sub read_across {
    my ($table) = @_;
    my $file = "$table->{folder}/fetched";
    return command('DECLARE across ' . pick('NO SCROLL', 'SCROLL')
          . ' CURSOR FOR SELECT * FROM t WHERE ' . condition($table)),
      statement('FETCH ' . pick(1, 100, 2500) . ' across', $file), busy_work($table),
      statement('FETCH ALL across', "|sort - $file|cksum"), command('CLOSE across');
}

sub scroll {
    my ($table) = @_;
    return command('DECLARE scrolled SCROLL CURSOR FOR SELECT * FROM t WHERE ' . condition($table)),
      (map { (command("MOVE $_ scrolled"), chance(0.5) ? busy_work($table) : ()) } pick(5, 3000), 'BACKWARD 70', 'ALL'),
      rows('FETCH BACKWARD ALL scrolled'), command('CLOSE scrolled');
}

sub change_at_cursor {
    my ($table) = @_;
    return () if !$table->{has_key};
    my @changes = ('DELETE FROM t', 'UPDATE t SET ' . assignment($table));
    return command('DECLARE ordered CURSOR FOR SELECT * FROM t WHERE ' . condition($table) . ' ORDER BY id FOR UPDATE'),
      few(4, sub { (rows('FETCH ' . pick(1, 40) . ' ordered'), chance(0.3) ? upkeep($table) : (),
            unordered_change(pick(@changes) . ' WHERE CURRENT OF ordered RETURNING *')) }),
      command('CLOSE ordered');
}

# With ON_ERROR_ROLLBACK, psql runs each statement in a subtransaction, and an error ends only that.
sub begin {
    my ($survives_errors) = @_;
    return "\\set ON_ERROR_ROLLBACK $survives_errors\n"
      . command('BEGIN ISOLATION LEVEL ' . pick('READ COMMITTED', 'READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE'));
}

sub transaction {
    my ($table) = @_;
    return begin(pick('on', 'off')),
      few(2, sub {
          pick(\&busy_work, \&savepoint, \&savepoint, \&read_across, \&scroll, \&change_at_cursor)->($table) }),
      command(pick('COMMIT', 'COMMIT', 'ROLLBACK'));
}

sub prepared_transaction {
    my ($table) = @_;
    return begin('off'), work($table), command(q{PREPARE TRANSACTION 'p'}), upkeep($table), check($table),
      command('VACUUM t'), command(pick('COMMIT', 'ROLLBACK') . q{ PREPARED 'p'});
}

sub held_cursor {
    my ($table) = @_;
    return command('DECLARE held CURSOR WITH HOLD FOR SELECT * FROM t WHERE ' . condition($table)),
      busy_work($table), rows('FETCH ALL held'), command('CLOSE held');
}

# The second session would wait for this one's lock. Flush refuses a table whose columns it changed.
sub altering_transaction {
    my ($table) = @_;
    my $commits = chance(0.5) && $table->{code_constraint} !~ /DEFERRED/;
    my $altered = $commits ? $table : dclone($table);
    local $altered->{has_old_snapshot} = 0;
    my $flush = command('DO $$BEGIN PERFORM holo.flush(leaf) FROM holo_leaves() leaf;
        EXCEPTION WHEN object_in_use THEN END$$');
    return begin('on'), command('SET CONSTRAINTS ALL IMMEDIATE'), chance(0.5) ? work($altered) : (),
      few(2, sub { (alter_table($altered), work($altered), chance(0.5) ? $flush : ()) }),
      command($commits ? 'COMMIT' : 'ROLLBACK');
}

# Whole blocks of rows die, so that their ids and pages are free for the rows that follow.
sub turn_over {
    my ($table) = @_;
    my $doomed = pick('id < ', 'id > ') . int rand $table->{next_id};
    return unordered_change(pick('DELETE FROM t', 'UPDATE t SET ' . assignment($table)) . " WHERE $doomed"),
      few(3, sub { (upkeep($table), command('VACUUM (INDEX_CLEANUP on) t')) }), check($table),
      few(3, sub { (pick(\&load, \&insert)->($table), check($table)) });
}

sub step {
    my ($table) = @_;
    my @steps = (
        (\&change) x 9, (\&upkeep) x 6, (\&by_key) x 5, (\&alter_table) x 4, (\&vacuum, \&transaction) x 3,
        (\&toggle_old_snapshot, \&turn_over) x 2,
        \&altering_transaction, \&prepared_transaction, \&held_cursor, \&index_concurrently, \&audit);
    return pick(@steps)->($table), check($table), ask_second_session($table, 1);
}

# Returns whether it can be told of a foreign table too, and its statements, which keep files in `folder`.
sub story {
    my ($seed, $folder) = @_;
    srand $seed;
    my $table = new_table($folder);
    return $table->{may_be_foreign},
      command('SET holo.debug_flush_early = ' . pick('off', 'off', 'off', 'on')), create_table($table),
      load($table), (map { step($table) } 1 .. 30), audit($table);
}

1;
