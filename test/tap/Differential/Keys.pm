# Statements by key on the table t, simple and prepared: the shapes that get fixed plans.
package Differential::Keys;

use strict;
use warnings;

use Differential::Changes qw(assignment);
use Differential::Columns qw(value_for);
use Differential::Queries qw(condition);
use Differential::Random qw(pick chance few);
use Differential::Statement qw(command rows unordered_change);
use Exporter 'import';
our @EXPORT_OK = qw(by_key);

sub some_key { my ($table) = @_; return chance(0.05) ? 'NULL' : int rand $table->{next_id} + 5; }

sub keyed {
    my ($table) = @_;
    my $column = pick('id', 'id', 'id', 'code');
    my $others = join ', ', map { some_key($table) } 0 .. pick(0, 10, 200);
    my $filter = chance(0.25) ? ' AND ' . condition($table) : q{};
    return pick("$column = \$1", "\$2 = $column", "$column IN (\$1, \$2, $others)",
        "$column = ANY (ARRAY[\$2, $others])", "$column = ANY ('{$others}'::bigint[])") . $filter;
}

sub lookup {
    my ($table) = @_;
    my $outputs = pick(q{*}, q{*}, 't', 'id + 1', join ', ', few(3, sub { pick(@{ $table->{columns} })->{name} }));
    my $order = $table->{has_key} ? ' ORDER BY id' . pick(q{}, ' DESC') . pick(q{}, ' LIMIT 3', ' OFFSET 2') : q{};
    return "SELECT $outputs FROM t WHERE " . keyed($table) . pick(q{}, $order) . pick((q{}) x 4, ' FOR UPDATE');
}

sub insert {
    my ($table) = @_;
    my @columns = grep { chance(0.7) } @{ $table->{columns} };
    my $id = $table->{has_key} ? 'coalesce($1, 1)' : $table->{next_id}++;
    my $update = '(id) DO UPDATE SET ' . assignment($table) . pick(q{}, ' WHERE excluded.id % 3 = 0');
    return 'INSERT INTO t (' . join(', ', 'id', 'code', map { $_->{name} } @columns) . ') VALUES ('
      . join(', ', $id, $id, map { value_for($_, $id) } @columns) . ')'
      . ($table->{has_key} ? pick(q{}, ' ON CONFLICT (id) DO NOTHING', " ON CONFLICT $update") : q{});
}

sub write_rows {
    my ($table) = @_;
    return pick(insert($table), 'UPDATE t SET ' . assignment($table) . ' WHERE ' . keyed($table),
        'DELETE FROM t WHERE ' . keyed($table)) . pick(q{}, ' RETURNING t.*');
}

# An EXECUTE's order is checked if it says ORDER BY, as a comment at least.
sub by_key {
    my ($table) = @_;
    my $is_write = chance(0.4);
    my $sql = $is_write ? write_rows($table) : lookup($table);
    my $note = $is_write ? ' /* RETURNING */' : $sql =~ /ORDER BY[^)]*$/ ? ' /* ORDER BY */' : q{};
    my $run = $is_write ? \&unordered_change : \&rows;
    my @runs = map { [ some_key($table), some_key($table) ] } 0 .. pick(0, 2, 7);
    return map { $run->($sql =~ s/\$([12])/(${$_}[$1 - 1]\::int)/gr) } @runs if chance(0.5);
    return command('SET plan_cache_mode = ' . pick(qw(auto force_generic_plan force_custom_plan))),
      command("PREPARE by_key (int, bigint) AS $sql"),
      (map { $run->("EXECUTE by_key($_->[0], $_->[1])$note") } @runs),
      command('DEALLOCATE ALL'), command('RESET plan_cache_mode');
}

1;
