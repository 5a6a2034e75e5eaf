# S3 and its cache, against MinIO behind a proxy that adds faults.
use strict;
use warnings;

use File::Find qw(find);
use HoloNode;
use HoloS3;
use JSON::PP qw(decode_json);
use List::Util qw(sum0 uniq);
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

my $s3 = HoloS3->start;
my $node = do {
    # None of this may be used.
    local $ENV{http_proxy} = $s3->{tls_endpoint};
    local $ENV{AWS_ACCESS_KEY_ID} = $s3->{access_key_id};
    local $ENV{AWS_SECRET_ACCESS_KEY} = $s3->{secret_access_key};
    HoloNode->launch('stores', 'holo.enable_upkeep = off', allows_streaming => 1);
};
my $cache = $node->data_dir . '/pgsql_tmp_holo';
my $key = "access_key_id '$s3->{access_key_id}', secret_access_key '$s3->{secret_access_key}'";

sub files_in {
    my ($folder) = @_;
    my @files;
    find(sub { push @files, $File::Find::name if -f }, $folder) if -d $folder;
    return @files;
}

sub forget {
    $node->sql('SELECT holo.clear_cache()');
    return $s3->requests;
}

sub uncached_error {
    my ($query) = @_;
    forget();
    return $node->error_of("\\set VERBOSITY verbose\n$query");
}

sub bytes_asked {
    my (@requests) = @_;
    return sum0 map { ($_->{headers}{range} // q{}) =~ /(\d+)-(\d+)/ ? $2 - $1 + 1 : 0 } @requests;
}

sub profile_of {
    my ($query) = @_;
    my $plan = decode_json($node->sql("EXPLAIN (ANALYZE, FORMAT JSON) $query"))->[0]{Plan};
    $plan = $plan->{Plans}[0] while $plan->{Plans};
    return $plan;
}

# Tests that a query gives the same on the table t as on its twin.
sub agrees {
    my ($query, $test_name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is($node->sql($query), $node->sql($query =~ s/\bt\b/twin/gr), $test_name);
}

sub set_cache_size {
    my ($size) = @_;
    $node->configure("holo.cache_size = $size");
    return $node->restart;
}

my $sums = 'SELECT sum(a), sum(b), max(tag) FROM t';
my $wide = 'SELECT sum(hashtext(noise)) FROM t';

subtest 'multipart uploads' => sub {
    $node->sql($s3->server_sql('lake', keep_deleted => '0', timeout => '1min') . q{
        SELECT setseed(0);
        CREATE TABLE twin AS SELECT id, (random() * 1e6)::int a, (random() * 1e6)::int b,
            nullif(id % 100, 7) AS n, 'tag' || id % 13 tag, md5(id::text) COLLATE "C" noise
            FROM generate_series(1, 530000) id;
        CREATE TABLE t USING holo WITH (clustering_key = 'id') AS TABLE twin;
        SELECT holo.compact('t');
    });
    $s3->faults({ match => '^PUT .*partNumber=2', fault => 'deny' });
    like($node->error_of(q{CALL holo.move_to_cold('t', 'lake')}),
        qr{could not write "s3://lake/.*parquet": access key "holo-test" is denied}, 'a part fails');
    $node->restart;
    is(scalar(grep { "$_->{method} $_->{target}" =~ /^DELETE .*uploadId/ } $s3->requests), 1,
        'which aborts the upload');
    is_deeply([ $s3->uploads, $s3->list ], [], 'and leaves nothing');

    $s3->faults(
        { match => '^POST .*uploads=', fault => 'throttle', times => 2 },
        { match => '^PUT .*partNumber=1', fault => 'drop', times => 1 },
        { match => '^PUT .*partNumber=2', fault => 'timeout', times => 1 },
        { match => '^POST .*uploadId', fault => 'error_in_200', times => 1 },
        { match => '^POST .*uploadId', fault => 'lose_reply', times => 1 },
        { match => '^PUT .*json', fault => '500', times => 1 });
    $node->sql(q{CALL holo.move_to_cold('t', 'lake')});
    is(scalar(grep { $_->{fault} } $s3->requests), 7, 'passing faults are retried');
    $s3->faults;
    agrees($wide, 'and the rows are whole');
};

subtest 'what is fetched' => sub {
    forget();
    agrees('SELECT count(*), count(n), min(a), max(b), max(id) FROM t', 'count, min and max');
    agrees('SELECT count(*), count(a) FROM t WHERE id > 0', 'under a condition that always holds');
    agrees('SELECT sum(a) FROM t WHERE id < 0', 'a condition that never does');
    is(scalar $s3->requests, 0, 'need no request');

    my $profile = profile_of('SELECT sum(a), sum(b) FROM t');
    my @requests = $s3->requests;
    my $segments = $profile->{'Segments Read'};
    is(scalar @requests, $segments, 'neighbouring columns share one request a segment');
    cmp_ok(bytes_asked(@requests), '<', 3.2e6, 'and other columns are left');
    is_deeply([ @{$profile}{ 'Requests', 'Bytes Fetched', 'Cache Hits' } ],
        [ $segments, bytes_asked(@requests), 0 ], 'EXPLAIN counts them');
    for my $form ('as fetched', 'in native form') {
        $profile = profile_of('SELECT sum(a), sum(b) FROM t');
        ok($profile->{Requests} == 0 && $profile->{'Cache Hits'} > 0, "then they are cached $form");
    }
    is(scalar $s3->requests, 0, 'which the store confirms');

    for my $query ('SELECT a FROM t LIMIT 5', 'SELECT a FROM t ORDER BY id DESC LIMIT 5',
        'SELECT sum(a) FROM t WHERE id BETWEEN 200000 AND 200100') {
        forget();
        $node->sql("SET holo.max_threads = 1; $query");
        cmp_ok(bytes_asked($s3->requests), '<', 5e5, "one segment serves $query");
    }

    forget();
    $s3->faults({ match => '^GET', fault => 'hang' });
    like($node->error_of("SET holo.max_threads = 1; SET statement_timeout = '2s'; $wide"),
        qr/statement timeout/, 'a wait can be cancelled');
    cmp_ok(scalar $s3->requests, '>=', $segments, 'one thread had asked for every segment');
    $s3->faults;

    $node->sql('CREATE INDEX by_id ON t (id)');
    forget();
    agrees('SET enable_seqscan = off; SELECT a, b, n FROM t WHERE id = 300000', 'a lookup');
    is(scalar $s3->requests, 1, 'fetches its columns together');
    $node->sql('DROP INDEX by_id');

    forget();
    $node->sql(join q{;}, map { "SELECT sum($_) FROM t WHERE id < 1000" } qw(a b n));
    is(scalar(uniq map { $_->{connection} } $s3->requests), 1, 'a connection outlasts queries');
};

subtest 'retries' => sub {
    for my $fault (qw(500 502 throttle 429 timeout drop lose_reply cut)) {
        forget();
        $s3->faults({ match => '^GET', fault => $fault, times => 4 });
        agrees($sums, "the fault $fault");
    }
    $node->sql(q{ALTER SERVER lake OPTIONS (SET timeout '1s')});
    forget();
    $s3->faults(map { { match => '^GET', fault => $_, times => 1 } } qw(hang stall));
    agrees($sums, 'silence, before a reply and within one');
    $s3->faults({ match => '^GET', fault => 'throttle' });
    like(uncached_error($sums), qr{HV00N: could not read "s3://lake/.* times: HTTP 503 SlowDown},
        'retrying ends');
    $s3->faults({ match => '^GET', fault => 'redirect' });
    like(uncached_error($sums), qr/bucket "lake" is not at/, 'a redirect is not followed');
    $s3->faults;
    $node->sql(q{ALTER SERVER lake OPTIONS (SET timeout '1min')});
};

subtest 'keys and endpoints' => sub {
    my $mapping = 'DROP USER MAPPING FOR PUBLIC SERVER lake; CREATE USER MAPPING FOR PUBLIC SERVER lake';
    my $warm = "$sums; $sums; $sums";
    my %refusals = (
        "OPTIONS (access_key_id 'holo-test', secret_access_key 'wrong-secret')" =>
          qr/28000: .*access key "holo-test" were refused \(HTTP 403 SignatureDoesNotMatch/,
        "OPTIONS (access_key_id 'nobody', secret_access_key 'wrong-secret')" =>
          qr/28000: .*access key "nobody"/,
        q{} => qr/42501: .*the user mapping has no key/);
    for my $options (sort keys %refusals) {
        my $error = uncached_error("$warm; BEGIN; $mapping $options; $sums");
        like($error, $refusals{$options}, 'a wrong key fails at once, though the rows are cached');
        unlike($error, qr/secret/, 'and no secret shows');
    }
    my @temporary = $s3->temporary_key;
    $node->sql(sprintf "$mapping OPTIONS (access_key_id '%s', secret_access_key '%s', "
          . "session_token '%s')", @temporary);
    agrees($sums, 'temporary credentials');
    is(($s3->requests)[-1]{headers}{'x-amz-security-token'}, $temporary[2], 'are what is sent');
    $node->sql("$mapping OPTIONS ($key)");
    like($node->error_of("BEGIN; $mapping OPTIONS ($key, mistake '')"), qr/invalid option/,
        'a mistake beside a secret');

    my $alter = 'BEGIN; ALTER SERVER lake OPTIONS';
    my $expected = $node->sql($sums);
    my $tls = "SET endpoint '$s3->{tls_endpoint}'";
    my $trust = "ADD ca_file '$s3->{ca_file}'";
    my $by_name = $s3->{endpoint} =~ s/127.0.0.1/localhost/r;
    like(uncached_error("$warm; $alter (SET bucket 'absent'); $sums"),
        qr/58P01: .*bucket "absent" does not exist/, 'a missing bucket');
    like(uncached_error("$alter ($tls); $sums"), qr/certificate/, 'an unknown certificate');
    like(uncached_error("$alter (" . ($tls =~ s/127.0.0.1/localhost/r) . ", $trust); $sums"),
        qr/certificate/, 'one for another name');
    is($node->sql("$alter ($tls, $trust); $sums"), $expected, 'HTTPS');
    is($node->sql("$alter (SET endpoint '$by_name', ADD addressing 'virtual'); $sums"),
        $expected, 'a virtual host');
    like(($s3->requests)[-1]{headers}{host}, qr/^lake[.]localhost:/, 'has the name of the bucket');
};

subtest 'the cache' => sub {
    my $lookup = q{SELECT id, n, tag FROM t WHERE noise = md5('400000')};
    forget();
    agrees("$sums; $lookup", "use $_") for 1 .. 3;
    for my $file (files_in($cache)) {
        open my $handle, '+<', $file or BAIL_OUT("$file: $!");
        seek $handle, (-s $file) * 0.6, 0;
        print {$handle} 'damage';
        close $handle;
    }
    agrees("$sums; $lookup", 'damaged files');
    truncate $_, (-s $_) / 2 for files_in($cache);
    agrees("$sums; $lookup", 'files that were cut');
    is($node->sql("BEGIN; DECLARE c CURSOR FOR SELECT noise FROM t; MOVE 10 IN c;\n"
              . "\\! rm -r '$cache'\nSELECT FROM holo.clear_cache(); MOVE 99989 IN c; FETCH c") =~ s/\s//gr,
        $node->sql(q{SELECT md5('100000')}), 'files that vanish during a scan');

    set_cache_size('4MB');
    agrees($wide, "a table larger than the cache, use $_") for 1 .. 3;
    my $size = sum0 map { -s } files_in($cache);
    ok($size > 0 && $size <= 4 << 20, 'the cache keeps its bound') or diag $size;
    set_cache_size(0);
    agrees($wide, 'no cache');
    is(scalar files_in($cache), 0, 'has no files');
    set_cache_size('1GB');
    like($node->error_of('CREATE ROLE plain; SET ROLE plain; SELECT holo.clear_cache()'),
        qr/permission denied/, 'clearing it takes a right');
};

subtest 'the objects of others' => sub {
    my $folder = PostgreSQL::Test::Utils::tempdir();
    my %bytes;
    for my $number (1, 2) {
        HoloS3->duckdb("COPY (SELECT range * $number x FROM range(1000)) TO '$folder/$number.parquet'");
        $bytes{$number} = slurp_file("$folder/$number.parquet");
    }
    my $odd = "raw/a b+c%20&d=<\xC3\xA9>~";
    $s3->put("$odd/one.parquet", $bytes{1});
    $s3->put("$odd/two.parquet", $bytes{1});
    $node->sql("SET client_encoding = 'UTF8'; SELECT holo.import_table('theirs', 'lake', '$odd/*.parquet')");
    my $total = 'SELECT sum(x) FROM theirs';
    is($node->sql("$total; $total; $total"), join("\n", (999000) x 3), 'keys are escaped');
    $s3->put("$odd/two.parquet", $bytes{2});
    is($node->sql($total), 1498500, 'a replaced object is not read from the cache');
    $s3->faults({ match => '^GET .*list-type', fault => 'error_in_200', times => 1 },
        { match => '^GET .*list-type', fault => 'cut', times => 1 });
    is($node->sql($total), 1498500, 'a broken listing is retried');

    $s3->faults;
    $s3->put("$odd/padding $_", q{}) for 1 .. 1000;
    $s3->requests;
    is($node->sql($total), 1498500, 'a listing in pages');
    ok(scalar(grep { $_->{target} =~ /continuation-token/ } $s3->requests), 'is followed');
    like($node->error_of("ALTER TABLE theirs OWNER TO plain; CREATE USER MAPPING FOR plain SERVER lake "
              . "OPTIONS (access_key_id 'holo-test', secret_access_key 'wrong'); $total"),
        qr/were refused/, 'what one role cached is not for another');
};

subtest 'erasure' => sub {
    forget();
    agrees($sums, "use $_") for 1, 2;
    my $standby = $node->launch_standby('standby');
    my $standby_cache = $standby->data_dir . '/pgsql_tmp_holo';
    is(scalar files_in($standby_cache), 0, 'a base backup leaves the cache out');
    is($standby->sql($sums), $node->sql($sums), 'a standby reads cold rows');
    ok(files_in($cache) && files_in($standby_cache), 'and both have cached them');

    my ($object) = grep { /^holo.*parquet$/ } $s3->list;
    my $bytes = $s3->get($object);
    $s3->put($object, substr $bytes, 0, -1);
    like($standby->error_of($wide), qr/\Q$object\E.*damaged/, 'an object of another size');
    $s3->remove($object);
    like($standby->error_of($wide), qr/\Q$object\E.*does not exist/, 'a missing one');
    $s3->put($object, $bytes);

    $node->sql(q{TRUNCATE t; SELECT holo.compact('t')});
    $node->configure("holo.enable_upkeep = on\nholo.upkeep_delay = 20ms");
    $node->reload;
    my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;
    sleep 0.1 while grep({ $_ eq $object } $s3->list($object)) && time < $deadline;
    is(scalar files_in($cache), 0, 'deleting an object deletes its cache files');
    $node->wait_for_catchup($standby, 'replay', $node->lsn('insert'));
    is(scalar files_in($standby_cache), 0, 'and those of the standby');
};

unlike(slurp_file($node->logfile), qr/\Q$s3->{secret_access_key}/, 'the log has no secret');
$node->has_clean_log(qr/could not (read|write|list) "s3:|timeout|denied|invalid option/);
done_testing();
