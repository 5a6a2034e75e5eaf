# Creates the table t at random, alters it, and keeps track of its shape.
package Differential::Definitions;

use strict;
use warnings;

use Differential::Columns qw(new_column fixed_column value_for constant);
use Differential::Random qw(pick chance few);
use Differential::Statement qw(command rows);
use Exporter 'import';
our @EXPORT_OK = qw(new_table create_table alter_table new_index leaves);

sub next_name { my ($table, $prefix) = @_; return $prefix . $table->{name_count}++; }
sub leaves { my ($table) = @_; return $table->{is_partitioned} ? qw(t0 t1 t2) : 't'; }

# Besides its random columns, a table has an id, which may be its key, and a constrained code.
sub new_table {
    my ($folder) = @_;
    my $table = {
        folder => $folder,
        next_id => 1,
        name_count => 0,
        indexes => [],
        most_rows => pick((3000) x 8, (9000) x 5, 30_000, 30_000, 140_000),
        persistence => pick((q{}) x 6, 'UNLOGGED', 'TEMP'),
        has_key => chance(0.6),
        is_partitioned => chance(0.25),
        fixed => [ map { fixed_column($_) } 'id', 'code', chance(0.3) ? 'twice' : () ],
        code_constraint => pick((q{}) x 4, 'UNIQUE (code)', 'UNIQUE (code) DEFERRABLE INITIALLY DEFERRED',
            'EXCLUDE USING gist (int4range(coalesce(code, id), coalesce(code, id) + 1) WITH &&)'),
    };
    $table->{may_be_cold} = !$table->{persistence} && chance(0.5);
    $table->{may_be_foreign} = $table->{may_be_cold} && chance(0.35);
    $table->{has_key} = 0 if $table->{may_be_foreign};
    $table->{code_constraint} = q{}
      if $table->{is_partitioned} || $table->{may_be_foreign} || $table->{most_rows} > 9000;
    $table->{has_child} = $table->{has_key} && chance(0.25);
    $table->{columns} = [ map { new_column(next_name($table, 'c')) } 1 .. pick(2, 4, 6, 6, 12) ];
    return $table;
}

sub definition {
    my ($column) = @_;
    return "$column->{name} $column->{type}" . (chance(0.4) ? ' DEFAULT ' . constant($column) : q{});
}

# The last one may be a foreign table. Otherwise it has its columns in other places, and may be heap's.
sub create_partitions {
    my ($table, $is_by_hash) = @_;
    my @bounds = $is_by_hash ? map { "FOR VALUES WITH (MODULUS 3, REMAINDER $_)" } 0 .. 2
      : ('FOR VALUES FROM (MINVALUE) TO (1500)', 'DEFAULT', 'FOR VALUES FROM (1500) TO (6000)');
    my $create = "CREATE $table->{persistence} TABLE";
    my @last = $table->{may_be_foreign} ? "CREATE :kind TABLE t2 PARTITION OF t $bounds[2] :server"
      : ("$create t2 (gone int, LIKE t INCLUDING ALL)" . pick(q{}, q{}, ' USING heap'),
        'ALTER TABLE t2 DROP gone', "ALTER TABLE t ATTACH PARTITION t2 $bounds[2]");
    return map { command($_) } (map { "$create t$_ PARTITION OF t $bounds[$_]" } 0, 1), @last;
}

sub create_child {
    my ($table) = @_;
    my $actions = 'ON UPDATE CASCADE ON DELETE ' . pick('CASCADE', 'SET NULL');
    return command("CREATE $table->{persistence} TABLE child (parent int REFERENCES t $actions)"),
      command('CREATE INDEX ON child (parent)');
}

sub create_trigger {
    my ($table) = @_;
    return command('CREATE TRIGGER note ' . pick(
            'AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note_row()',
            'BEFORE UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note_row()',
            $table->{may_be_foreign} ? ()
            : 'AFTER DELETE ON t REFERENCING OLD TABLE AS gone EXECUTE FUNCTION note_rows()'));
}

sub create_table {
    my ($table) = @_;
    my @elements = (
        'id int ' . ($table->{has_key} ? 'PRIMARY KEY' : q{}),
        'code int CHECK (code <> -13)' . pick(q{}, q{}, ' NOT NULL'),
        @{ $table->{fixed} } > 2 ? 'twice int GENERATED ALWAYS AS (id * 2 + coalesce(code, 0)) STORED' : (),
        (map { definition($_) } @{ $table->{columns} }), $table->{code_constraint} || ());
    my $method = pick('HASH', 'RANGE');
    my ($kind, $clause) =
        $table->{is_partitioned} ? ($table->{persistence} =~ s/UNLOGGED//r, "PARTITION BY $method (id)")
      : $table->{may_be_foreign} ? (':kind', ':server')
      : ($table->{persistence}, pick(q{}, 'WITH (fillfactor = 60)'));
    my @statements = command("CREATE $kind TABLE t (" . join(', ', @elements) . ") $clause");
    push @statements, create_partitions($table, $method eq 'HASH') if $table->{is_partitioned};
    push @statements, create_child($table) if $table->{has_child};
    push @statements, create_trigger($table) if $table->{most_rows} <= 9000 && chance(0.2);
    push @statements, set_clustering_key($table) if chance(0.4);
    push @statements, set_orientation() if chance(0.7);
    return @statements, map { new_index($table, q{}) } 1 .. pick(0, 0, 1, 3);
}

# On a temporary table, PostgreSQL's SP-GiST warns at random of pins that it has leaked.
sub new_index {
    my ($table, $manner) = @_;
    return () if $table->{may_be_foreign};
    my $column = pick(@{ $table->{columns} }, @{ $table->{fixed} });
    my $method = pick(grep { $_ ne 'spgist' || $table->{persistence} ne 'TEMP' } @{ $column->{methods} });
    my $index = { name => next_name($table, 'i'), column => $column->{name},
        predicate => pick('true', 'true', 'id % 3 > 0') };
    push @{ $table->{indexes} }, $index;
    my @keys = ("($column->{name})");
    push @keys, "($column->{name} DESC, (id % 5))", "($column->{name}) INCLUDE (id)" if $method eq 'btree';
    return command("CREATE INDEX $manner $index->{name} ON t USING $method " . pick(@keys)
          . ($index->{predicate} eq 'true' ? q{} : " WHERE $index->{predicate}"));
}

sub drop_indexes {
    my ($table, $column) = @_;
    my @doomed = grep { $_->{column} eq $column->{name} } @{ $table->{indexes} };
    $table->{indexes} = [ grep { $_->{column} ne $column->{name} } @{ $table->{indexes} } ];
    return map { command("DROP INDEX $_->{name}") } @doomed;
}

sub set_orientation { return command(q{CALL set_option('orientation', '} . pick('column', 'row', 'row,column') . q{')}); }

sub set_clustering_key {
    my ($table) = @_;
    my %key = map { $_->{name} => pick(q{}, ' desc', ' nulls first') }
      few(2, sub { pick(grep { $_->{kind} ne 'shape' } @{ $table->{columns} }, @{ $table->{fixed} }) });
    return command(q{CALL set_option('clustering_key', '} . join(', ', map { "$_$key{$_}" } sort keys %key) . q{')});
}

sub add_column {
    my ($table) = @_;
    my $column = new_column(next_name($table, 'c'));
    push @{ $table->{columns} }, $column;
    my $volatile = "$column->{name} $column->{type} DEFAULT CASE WHEN random() < 2 THEN " . constant($column) . ' END';
    return command('ALTER TABLE t ADD ' . (chance(0.15) ? $volatile : definition($column)));
}

sub drop_column {
    my ($table) = @_;
    return add_column($table) if @{ $table->{columns} } < 3;
    my $column = splice @{ $table->{columns} }, rand @{ $table->{columns} }, 1;
    return drop_indexes($table, $column), command("ALTER TABLE t DROP $column->{name}");
}

sub rename_column {
    my ($table) = @_;
    my $column = pick(@{ $table->{columns} });
    my $old = $column->{name};
    $column->{name} = next_name($table, 'c');
    $_->{column} = $column->{name} for grep { $_->{column} eq $old } @{ $table->{indexes} };
    return command("ALTER TABLE t RENAME $old TO $column->{name}");
}

# Some types widen with no rewrite. A clustering key would refuse a type that has no order, and
# PostgreSQL refuses USING for the parent of a foreign table.
sub retype_column {
    my ($table) = @_;
    return () if $table->{may_be_foreign} && $table->{is_partitioned};
    my $column = pick(@{ $table->{columns} });
    my $name = $column->{name};
    my $wider = { 'varchar(40)' => 'text', smallint => 'int', date => 'timestamp' }->{ $column->{type} };
    %{$column} = %{ new_column($name, $wider) };
    return command("ALTER TABLE t ALTER $name TYPE $wider") if $wider;
    return drop_indexes($table, $column), $column->{kind} eq 'shape' ? command(q{CALL set_option('clustering_key', 'id')}) : (),
      command("ALTER TABLE t ALTER $name DROP DEFAULT, ALTER $name TYPE $column->{type} USING "
          . value_for($column, 'id'));
}

sub set_access_method {
    my ($table) = @_;
    my $leaf = pick(leaves($table));
    return map { command("ALTER TABLE $leaf SET ACCESS METHOD $_") } 'heap', chance(0.9) ? ':method' : ();
}

sub cluster {
    my ($table) = @_;
    my $leaf = pick(leaves($table));
    return map { command($_) } "CREATE INDEX by_code ON $leaf (code DESC)", "CLUSTER $leaf USING by_code",
      'DROP INDEX by_code';
}

sub validate {
    my ($table) = @_;
    my $leaf = pick(leaves($table));
    return map { command($_) } "ALTER TABLE $leaf ADD CONSTRAINT trial "
      . pick('CHECK (id <> ' . int(rand $table->{next_id}) . ')', 'UNIQUE (id)', 'UNIQUE (code)'),
      "ALTER TABLE $leaf DROP CONSTRAINT IF EXISTS trial";
}

sub copy_table {
    my $kind = pick('TABLE', 'UNLOGGED TABLE', 'MATERIALIZED VIEW');
    return command("CREATE $kind copy AS TABLE t"), rows('TABLE copy'),
      command('DROP ' . $kind =~ s/UNLOGGED //r . ' copy');
}

sub alter_table {
    my ($table) = @_;
    return pick((\&add_column, \&drop_column) x 2, \&rename_column, \&retype_column, \&copy_table,
        sub { command(pick('TRUNCATE t', 'ANALYZE t')) })->($table) if $table->{may_be_foreign};
    my $leaf = pick(leaves($table));
    my @plain = ('TRUNCATE t CASCADE', "REINDEX TABLE $leaf", 'ANALYZE t',
        "ALTER TABLE $leaf SET ACCESS METHOD :method",
        "ALTER TABLE $leaf REPLICA IDENTITY " . pick('FULL', 'DEFAULT'));
    return pick(
        (\&add_column, \&drop_column, sub { new_index($table, q{}) }, sub { command(pick(@plain)) }) x 2,
        \&rename_column, \&retype_column, \&set_access_method, \&set_clustering_key, \&cluster, \&validate,
        \&set_orientation, \&copy_table, sub { drop_indexes($table, pick(@{ $table->{columns} })) })->($table);
}

1;
