# Random columns, and values for them.
package Differential::Columns;

use strict;
use warnings;

use Differential::Random qw(pick chance);
use Exporter 'import';
our @EXPORT_OK = qw(new_column fixed_column value_for constant);

# Each type makes a value from the integer N. Sums of these floats are exact, and equal values look
# the same, so that no answer depends on the order of rows. The operators compare two values, with
# the help of the index methods.
my %ordered = (operators => [qw(= <> < <= > >=)], methods => [qw(btree btree hash brin)]);
my %types = (
    smallint => { %ordered, kind => 'number', value => 'N % 32000 - 100' },
    int => { %ordered, kind => 'number', value => 'N * 3 - 1000' },
    bigint => { %ordered, kind => 'number', value => '(N - 5) * 9223372036854::bigint' },
    float8 => { %ordered, kind => 'float', value => '(N - 50) / 4.0' },
    float4 => { %ordered, kind => 'ordered', value => q{CASE N % 9 WHEN 7 THEN 'NaN' ELSE N / 7.0 END} },
    'numeric(14, 3)' => { %ordered, kind => 'number', value => '(N - 20) / 8.0' },
    numeric => { %ordered, kind => 'decimal', value => 'trim_scale((N - 7) / 8.0 * 1e6 ^ (N % 5 / 2 * 2))' },
    bool => { %ordered, kind => 'bool', value => 'N % 3 = 0', methods => ['btree'] },
    date => { %ordered, kind => 'time', value => q{date '2020-02-20' + N::int % 9000} },
    timestamp => { %ordered, kind => 'time', value => q{timestamp '1999-12-30' + N * interval '1.25 s'} },
    timestamptz => { %ordered, kind => 'time', value => q{timestamptz '2021-03-01' + N * interval '97 s'} },
    time => { %ordered, kind => 'ordered', value => q{time '0:00' + N * interval '7 ms'} },
    interval => { %ordered, kind => 'interval', value => q{N * interval '1 s'} },
    text => {
        %ordered, kind => 'text', methods => [qw(btree hash spgist)],
        value => q{repeat('пути/', N::int % 4) || left(md5(N::text), N::int % 23)} },
    'varchar(40)' => { %ordered, kind => 'text', value => q{repeat(E'"a,\n', N::int % 3) || N} },
    'char(6)' => { %ordered, kind => 'text', value => 'to_hex(N)' },
    bytea => { %ordered, kind => 'other', value => 'int8send(N)' },
    uuid => { %ordered, kind => 'other', value => 'md5(N::text)::uuid' },
    mood => { %ordered, kind => 'ordered', value => q{('{sad,calm,glad}'::mood[])[N % 3 + 1]}, methods => ['btree'] },
    inet => {
        kind => 'ordered', value => q{set_masklen(inet '10.0.0.0' + N, 20 + N::int % 13)},
        operators => [qw(= < && >>=)], methods => [qw(btree spgist)] },
    'int[]' => {
        kind => 'ordered', value => 'ARRAY[N % 10, N % 13, N]',
        operators => [qw(= && @>)], methods => [qw(gin btree)] },
    jsonb => {
        kind => 'other', value => q{jsonb_build_object('k', N % 5, 'v' || N % 3, N)},
        operators => [qw(= @>)], methods => ['gin'] },
    int4range => {
        kind => 'other', value => 'int4range(N::int, (N + N % 40)::int)',
        operators => [qw(= && @> <<)], methods => [qw(gist spgist)] },
    point => {
        kind => 'shape', value => 'point(N, N % 97)',
        operators => [qw(~= << >>)], methods => [qw(gist spgist)] },
    document => {
        %ordered, kind => 'text', value => 'document(N::int)', methods => ['hash'] });

# An integer for row i: constant, sorted, in runs, mostly one value, or scattered.
sub shape {
    my $range = pick(2, 7, 300, 20_000, 900_000);
    my $hash = sprintf '(hashint8(i * 1000::bigint + %d) & 1073741823)', int rand 1000;
    return pick(
        "$range", "(abs(i) % $range)", '(abs(i) / ' . pick(3, 100, 5000) . ')',
        "(CASE WHEN $hash % 50 = 0 THEN $hash % $range ELSE 0 END)", ("($hash % $range)") x 3);
}

sub new_column {
    my ($name, $type) = @_;
    $type //= pick(sort(keys %types), qw(int text text document));
    return { %{ $types{$type} }, name => $name, type => $type, shape => shape() };
}

# One whose values the table decides.
sub fixed_column { my ($name) = @_; return { %{ new_column($name, 'int') }, value => 'N' }; }

sub cast {
    my ($column, $integer) = @_;
    return '(' . $column->{value} =~ s/\bN\b/$integer/gr . ")::$column->{type}";
}

# For the row that the expression `row` numbers.
sub value_for {
    my ($column, $row) = @_;
    my $value = cast($column, chance(0.7) ? $column->{shape} : shape());
    my $is_null = pick(('false') x 5, 'i % 11 = 3', 'i % 5000 < 2500', 'i % 97 > 0', 'true');
    return "(CASE WHEN NOT ($is_null) THEN $value END)" =~ s/\bi\b/$row/gr;
}

sub constant { my ($column) = @_; return cast($column, pick(0, 1, 2, 5, 7, 150, 300, 9000, 400_000)); }

1;
