# Random changes to the rows of the table t. None succeeds or fails by the order of rows.
package Differential::Changes;

use strict;
use warnings;

use Differential::Columns qw(value_for);
use Differential::Queries qw(condition);
use Differential::Random qw(pick chance);
use Differential::Statement qw(command rows statement unordered_change);
use Exporter 'import';
use List::Util qw(max);
our @EXPORT_OK = qw(change load insert assignment some_rows);

# The names of some columns, and a query for their values. Now and then one row breaks a constraint.
sub new_rows {
    my ($table, $first) = @_;
    my $final = $first + pick(0, 3, 30, 300, 2047, 2048, 2048, $table->{most_rows});
    $table->{next_id} = max($table->{next_id}, $final + 1);
    my $bad_row = chance(0.1) ? $first + int rand $final - $first : 'NULL';
    my $code = "CASE WHEN i = $bad_row THEN " . pick(-13, 1, 'NULL') . ' ELSE i END';
    my @columns = grep { chance(0.9) } @{ $table->{columns} };
    return (join(', ', 'id', 'code', map { $_->{name} } @columns),
        'SELECT ' . join(', ', 'i', $code, map { value_for($_, 'i') } @columns)
          . " FROM generate_series($first, $final) i");
}

sub old_id { my ($table) = @_; return 1 + int rand $table->{next_id}; }
sub first_id { my ($table) = @_; return chance(0.1) ? old_id($table) : $table->{next_id}; }
sub returning { return pick(q{}, q{}, ' RETURNING t.*', ' RETURNING t.id'); }

sub assignment {
    my ($table) = @_;
    my $column = pick(@{ $table->{columns} });
    return "$column->{name} = " . pick((value_for($column, 't.id')) x 6, 'DEFAULT', "t.$column->{name}");
}

sub some_rows {
    my ($table) = @_;
    return pick('id = ' . old_id($table), condition($table),
        (condition($table) . ' AND id % ' . pick(3, 10, 40) . ' = 0') x 3);
}

# Heap's COPY gathers each partition's rows, and so may meet another bad one first.
sub load {
    my ($table) = @_;
    my ($names, $query) = new_rows($table, first_id($table));
    my $file = "'$table->{folder}/rows' (FORMAT " . pick(qw(csv csv text binary)) . ')';
    my $filter = pick((q{}) x 5, ' WHERE id % 7 > 0');
    return (command("COPY ($query) TO $file"),
        statement("COPY t ($names) FROM $file$filter", q{}, $table->{is_partitioned}));
}

sub insert {
    my ($table) = @_;
    my ($names, $query) = new_rows($table, first_id($table));
    return rows("INSERT INTO t ($names) $query" . returning());
}

# Rows with scattered keys, now and then a repeated one, in any of the forms that clients send.
sub scattered_rows {
    my ($table) = @_;
    my %seen;
    my @ids = grep { !$seen{$_}++ } map { old_id($table) + pick(0, 0, 0, 40) } 1 .. pick(1, 5, 60, 400);
    push @ids, pick(@ids) if chance(0.1);
    $table->{next_id} += 40;
    my @columns = grep { chance(0.7) } @{ $table->{columns} };
    my $values = join ', ', 'i', 'i', map { value_for($_, 'i') } @columns;
    my @forms = ("SELECT $values FROM unnest(ARRAY[" . join(', ', @ids) . ']) i');
    push @forms, 'VALUES ' . join ', ', map { my $id = $_; '(' . ($values =~ s/\bi\b/$id/gr) . ')' } @ids if @ids < 9;
    return (join(', ', 'id', 'code', map { $_->{name} } @columns), pick(@forms));
}

sub conflict_action {
    my ($table) = @_;
    my @taken = map { "$_ = excluded.$_" } grep { chance(0.8) } map { $_->{name} } @{ $table->{columns} };
    my $set = pick(assignment($table), (join ', ', @taken, pick('code = excluded.code', 'id = excluded.id')),
        (@taken ? join ', ', @taken : ()), 'code = t.code + 1000000');
    my $guard = pick(q{}, q{}, ' WHERE t.id % 3 = 0', ' WHERE excluded.code > t.code', ' WHERE t::text < excluded::text');
    return pick(("(id) DO UPDATE SET $set$guard") x 4, '(id) DO NOTHING',
        $table->{code_constraint} =~ /DEFERRABLE/ ? () : 'DO NOTHING');
}

sub upsert {
    my ($table) = @_;
    return insert($table) if !$table->{has_key};
    my ($names, $query) = chance(0.5) ? scattered_rows($table) : new_rows($table, old_id($table));
    my $upsert = "INSERT INTO t ($names) $query ON CONFLICT " . conflict_action($table);
    return rows(pick(($upsert . returning()) x 3, "WITH done AS ($upsert RETURNING t.*) SELECT * FROM done",
        $table->{is_partitioned} ? () : "$upsert RETURNING t.id, t.xmax = 0"));
}

sub merge {
    my ($table) = @_;
    return update($table) if $table->{may_be_foreign};
    my $first = old_id($table);
    my $final = $first + pick(0, 40, 3000);
    $table->{next_id} = max($table->{next_id}, $final + 1);
    return unordered_change(
        "MERGE INTO t USING generate_series($first, $final) n ON id = n WHEN MATCHED AND " . condition($table)
          . ' THEN ' . pick('DELETE', 'DO NOTHING', 'UPDATE SET code = code + 1000000')
          . ' WHEN MATCHED THEN UPDATE SET ' . assignment($table)
          . ' WHEN NOT MATCHED THEN INSERT (id, code) VALUES (n, n)');
}

# A key moves only to a value that no moving row has, unless its check waits for the last of them.
sub update {
    my ($table) = @_;
    my $rows = some_rows($table);
    my @kinds = (
        (assignment($table) . " WHERE $rows") x 6,
        $table->{may_be_foreign} && $table->{is_partitioned} ? () : "id = -id, code = -code WHERE id > 13 AND $rows",
        'code = ' . pick(1, -13, 'NULL', 2_000_000 + old_id($table)) . ' WHERE id = ' . old_id($table));
    push @kinds, "code = code - 1 WHERE $rows" if $table->{code_constraint} =~ /DEFERRABLE/;
    return unordered_change('UPDATE t SET ' . pick(@kinds) . returning());
}

sub remove {
    my ($table) = @_;
    my $first = old_id($table);
    my @kinds = (
        (' WHERE ' . some_rows($table)) x 8, " WHERE id BETWEEN $first AND $first + 2500",
        " USING generate_series($first, $first + 900, 3) n WHERE id = n", q{});
    my $also = chance(0.1) ? 'WITH also AS (DELETE FROM t WHERE ' . some_rows($table) . ') ' : q{};
    return unordered_change($also . 'DELETE FROM t' . pick(@kinds) . pick(q{}, returning()));
}

sub move_rows {
    my ($table) = @_;
    my $names = join ', ', 'id', 'code', map { $_->{name} } @{ $table->{columns} };
    return unordered_change('WITH gone AS (DELETE FROM t WHERE ' . some_rows($table)
          . " RETURNING *) INSERT INTO t ($names) SELECT $names FROM gone");
}

sub lock_rows {
    my ($table) = @_;
    return rows('SELECT * FROM t WHERE ' . some_rows($table) . ' FOR '
          . pick('UPDATE', 'NO KEY UPDATE', 'SHARE', 'KEY SHARE') . pick(q{}, ' NOWAIT', ' SKIP LOCKED'));
}

sub refer {
    my ($table) = @_;
    return unordered_change('INSERT INTO child SELECT id FROM t WHERE ' . some_rows($table) . ' UNION ALL '
          . 'SELECT ' . old_id($table));
}

sub change {
    my ($table) = @_;
    return pick((\&load, \&update, \&remove, \&upsert) x 3, (\&insert) x 2, \&merge, \&move_rows, \&lock_rows,
        $table->{has_child} ? \&refer : ())->($table);
}

1;
