# Damages every page of a table in several ways, each in a copy of its own. holo.verify must name
# the damage, and a query must give the right answer or an error.
use strict;
use warnings;

use HoloNode;
use List::Util qw(all any);
use PostgreSQL::Test::Utils;
use Test::More;

my $PAGE = 8192;
my $BLOB_HEAD = 32;    # PostgreSQL's header and holo's tag
srand($ENV{HOLO_SEED} // 1);

my $node = HoloNode->launch('node', q{
    autovacuum = off
    holo.enable_upkeep = off
    log_min_messages = fatal
});
$node->sql(q{
    CREATE TABLE t (id int PRIMARY KEY, n int, note text) USING holo WITH (clustering_key = 'n');
    INSERT INTO t SELECT i, i * 7919 % 1000, md5(i::text) FROM generate_series(1, 600) i;
    SELECT holo.flush('t');
    COPY t (id) FROM PROGRAM 'seq 1001 3000';
    BEGIN; COPY t (id) FROM PROGRAM 'seq 5001 7000'; ROLLBACK;
    DELETE FROM t WHERE id IN (5, 50, 1500);
    SELECT holo.flush('t');
    VACUUM t;
    VACUUM t;
    VACUUM t;
    INSERT INTO t SELECT i, i, md5(i::text) FROM generate_series(601, 750) i;
    UPDATE t SET n = -n WHERE id IN (7, 70, 700, 1700);
    DELETE FROM t WHERE id % 9 = 0;
    SELECT FROM t;

    CREATE FUNCTION answer(query text) RETURNS text LANGUAGE plpgsql AS $$
    DECLARE result text;
    BEGIN
        EXECUTE query INTO result;
        RETURN result;
    EXCEPTION WHEN data_corrupted THEN
        RETURN NULL;
    END $$;

    -- The different answers, errors aside, of the engine, a plain scan and the index.
    CREATE FUNCTION answers(name regclass) RETURNS text[] LANGUAGE plpgsql AS $$
    DECLARE
        query text := 'SELECT (count(*), sum(id), sum(n), sum(hashtext(note)))::text FROM ' || name;
        results text[] := ARRAY[answer(query)];
    BEGIN
        SET LOCAL holo.enable_vectorized = off;
        results := results || answer(query);
        SET LOCAL enable_seqscan = off;
        results := results || answer(query || ' WHERE id > 0');
        RESET holo.enable_vectorized;
        RESET enable_seqscan;
        RETURN ARRAY(SELECT DISTINCT r FROM unnest(results) r WHERE r IS NOT NULL);
    END $$;
});
my $right = $node->sql("SELECT answers('t')");
$node->is_sound('the original is sound');

sub path_of {
    my ($name) = @_;
    return $node->data_dir . '/' . $node->sql("SELECT pg_relation_filepath('$name')");
}

sub write_file {
    my ($path, @pages) = @_;
    open my $file, '>:raw', $path or die "$path: $!";
    print {$file} @pages;
    return close $file;
}

sub kind_of {
    my ($page) = @_;
    my ($lower, $special) = unpack 'x12 S x2 S', $page;
    return $lower > 24 ? 'memtable' : 'free' if $special == $PAGE || $special == 0;
    my $kind = unpack "x$special S", $page;
    return { 3 => 'blob', 5 => 'free' }->{$kind} // 'other';
}

sub flipped {
    my ($page, $from, $to) = @_;
    substr($page, $from + int(rand($to - $from)), 1) ^= chr(1 + int(rand(255)));
    return $page;
}

# A case has the damaged pages, and says what must hold without PostgreSQL's checksums:
# whether holo.verify `sees` the damage, and whether queries are `safe` from it.
sub cases_for {
    my ($block, @pages) = @_;
    my $kind = kind_of($pages[$block]);
    my $other = ($block + 1 + int(rand($#pages))) % @pages;
    my @kinds = ($kind, kind_of($pages[$other]));
    my $is_blob = $kind eq 'blob';
    my $case = sub {
        my ($way, $changes, %holds) = @_;
        return {
            name => "$kind block $block $way",
            pages => [ map { $changes->{$_} // $pages[$_] } 0 .. $#pages ],
            %holds
        };
    };
    return (
        $case->('flipped', { $block => flipped($pages[$block], $BLOB_HEAD, $PAGE) },
            sees => $is_blob, safe => $is_blob),
        $case->('flipped in its head', { $block => flipped($pages[$block], 0, $BLOB_HEAD) },
            safe => $is_blob),
        $case->("swapped with $other", { $block => $pages[$other], $other => $pages[$block] },
            sees => (any { $_ eq 'blob' || $_ eq 'other' } @kinds) || $kinds[0] ne $kinds[1],
            safe => all { $_ eq 'blob' } @kinds),

        # Zeros pass PostgreSQL's checksums. As on heap, an index then finds no row there.
        $kind eq 'free' ? () : $case->('zeroed', { $block => "\0" x $PAGE },
            sees => 1, safe => $kind ne 'memtable', evades_checksums => 1));
}

# Returns the cases, of which the nth is now the table copy_n.
sub make_damaged_copies {
    my @originals = map { path_of($_) } qw(t t_pkey);
    $node->sql('CHECKPOINT');
    my @pages = unpack "(a$PAGE)*", slurp_file($originals[0]);
    my @cases = map { cases_for($_, @pages) } 0 .. $#pages;
    my @paths = split /\n/, $node->sql(join q{}, map { qq{
        CREATE TABLE copy_$_ (LIKE t INCLUDING ALL) USING holo;
        SELECT pg_relation_filepath('copy_$_');
        SELECT pg_relation_filepath('copy_${_}_pkey');
    } } 0 .. $#cases);
    $node->stop;
    for my $case (@cases) {
        write_file($node->data_dir . '/' . shift @paths, @{ $case->{pages} });
        write_file($node->data_dir . '/' . shift @paths, slurp_file($originals[1]));
    }
    $node->start;
    return @cases;
}

sub run_cases {
    my ($has_checksums) = @_;
    my @cases = make_damaged_copies();
    for my $case (grep { $has_checksums && !$_->{evades_checksums} } @cases) {
        @{$case}{qw(sees safe)} = (1, 1);
    }

    # Compaction must not turn damage into a sound table with other rows.
    my @lines = split /\n/, $node->sql('SET client_min_messages = error;' . join q{}, map {
        "SELECT '=' || coalesce(string_agg(DISTINCT structure, ','), '')
         FROM holo.verify('copy_$_');"
          . ($cases[$_]{safe} ? qq{
            SELECT answers('copy_$_');
            SELECT FROM answer('SELECT holo.compact(''copy_$_'')');
            SELECT answers('copy_$_');
        } : q{}) . "DROP TABLE copy_$_;"
    } 0 .. $#cases);

    my (%named, @unseen, @wrong);
    for my $case (@cases) {
        my @structures = split /,/, substr shift(@lines), 1;
        my @answers = $case->{safe} ? splice @lines, 0, 2 : ();
        $named{$_} = 1 for @structures;
        push @unseen, $case->{name}
          if !@structures && ($case->{sees} || any { $_ ne $right } @answers);
        push @wrong, map { "$case->{name}: $_" } grep { $_ ne $right && $_ ne '{}' } @answers;
    }
    my $mode = $has_checksums ? 'with checksums' : 'without checksums';
    is(join("\n", @unseen), q{}, "holo.verify sees the damage, $mode");
    is(join("\n", @wrong), q{}, "no answer is wrong, $mode");
    ok($named{$_}, "it names a damaged $_, $mode")
      for 'metapage', 'manifest', 'segment data', 'segment ids', 'segment index', 'delete vector',
      'page map', 'owner map', 'anchor map', 'vacancy map', 'memtable page', 'anchor page';
    return;
}

sub switch_checksums {
    my ($state) = @_;
    return if $node->sql('SHOW data_checksums') eq $state;
    $node->stop;
    command_ok(
        [ 'pg_checksums', '--no-sync', $state eq 'on' ? '--enable' : '--disable', $node->data_dir ],
        "pg_checksums turns them $state");
    return $node->start;
}

# Parquet holds the first columns exactly, and the others have a native copy beside it.
sub damage_cold_object {
    my $lake = $node->create_lake('lake');
    $node->sql(q{
        CREATE FOREIGN TABLE cold (id int, note text, span interval, amount numeric) SERVER lake;
        INSERT INTO cold SELECT i, md5(i::text), i * i * interval '1 day 1 second', 1.0 / i
            FROM generate_series(1, 300) i;
        SELECT holo.flush('cold');
    });
    my $key = $node->sql('SELECT object FROM holo.segments WHERE object IS NOT NULL');
    my $bytes = slurp_file("$lake/$key");
    my $digest = 'SELECT (count(*), sum(hashtext(t::text)))::text FROM cold t';
    my $rows = $node->sql($digest);
    my $verify = q{SELECT relation, structure, object FROM holo.verify('cold')};
    my $named = "cold|cold object|$key";

    my (@unseen, @wrong, $errors);
    for my $stretch (0 .. 39) {
        my @bounds = map { int($_ * length($bytes) / 40) } $stretch, $stretch + 1;
        write_file("$lake/$key", flipped($bytes, @bounds));
        my ($answer, $damage) = split /\n/, $node->sql(qq{
            SELECT coalesce(answer(\$\$$digest\$\$), 'error');
            $verify});
        $errors += $answer eq 'error';
        push @wrong, "@bounds" if $answer ne $rows && $answer ne 'error';
        push @unseen, "@bounds" if $answer ne $rows && ($damage // q{}) ne $named;
    }
    cmp_ok($errors, '>', 10, 'a flipped byte in a cold object is an error');
    is_deeply(\@wrong, [], 'and never a wrong answer');
    is_deeply(\@unseen, [], 'holo.verify names the object');
    write_file("$lake/$key", substr $bytes, 0, -1);
    is($node->sql($verify), $named, 'also when it is cut short');
    unlink "$lake/$key";
    is($node->sql($verify), $named, 'or missing');
    return;
}

damage_cold_object();
switch_checksums('off');
run_cases(0);
switch_checksums('on');
run_cases(1);

# A heap table's visibility map, in which the bit of every block that t has is set.
$node->sql('CREATE TABLE heap AS SELECT generate_series(1, 10000); VACUUM heap; CHECKPOINT');
my $all_visible = slurp_file(path_of('heap') . '_vm');
my $path = path_of('t');
$node->stop;
command_ok([ 'pg_checksums', '--check', $node->data_dir ], 'pg_checksums passes what is left');
my @pages = unpack "(a$PAGE)*", slurp_file($path);
write_file("${path}_vm", $all_visible);
write_file($path, map { kind_of($_) eq 'memtable' ? "\0" x $PAGE : $_ } @pages);
$node->start;
is($node->sql("SELECT count(*) FROM holo.verify('t') WHERE structure = 'memtable page'"),
    scalar(grep { kind_of($_) eq 'memtable' } @pages),
    'it goes on past the first damage');

like($node->sql("SELECT structure FROM holo.verify('t')"), qr/visibility map/,
    'and names stale visibility bits');

done_testing();
