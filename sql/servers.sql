-- The options of servers and mappings. Nothing here sends a request.
\set VERBOSITY terse
CREATE FUNCTION refusal(command text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE command;
    RAISE 'accepted';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLERRM;
END $$;
CREATE FUNCTION server(options text) RETURNS text LANGUAGE sql AS $$
    SELECT refusal(format('CREATE SERVER new FOREIGN DATA WRAPPER holo_s3 OPTIONS (%s)', options))
$$;

SELECT endpoint, server(format('bucket ''b'', endpoint %L', endpoint))
FROM unnest(ARRAY['https://s3.example.com', 'http://[::1]:9000/', 'file:///srv/lake/', '',
                  's3.example.com', 'ftp://host', 'https://', 'https://user:word@host',
                  'https://host/path', 'https://host?x', 'https://a b', 'file://relative',
                  'file:///', 'file:///srv/../etc', 'file:///srv//lake']) endpoint;

SELECT options, server('endpoint ''https://host''' || options)
FROM unnest(ARRAY['', $$, bucket 'a/b'$$, $$, bucket '..'$$, $$, buckets 'b'$$]) options;

SELECT options, server($$endpoint 'https://host', bucket 'b', $$ || options)
FROM unnest(ARRAY[$$region 'a/b'$$, $$addressing 'virtual'$$, $$addressing 'dns'$$,
                  $$timeout '2min'$$, $$timeout '0'$$, $$keep_deleted '0'$$,
                  $$keep_deleted '-1 day'$$, $$keep_deleted '170000000 years'$$,
                  $$object_size '1 GB'$$, $$object_size '1'$$, $$object_size '1TB'$$,
                  $$id 'x'$$, $$access_key_id 'k'$$]) options;

CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint 'https://host', bucket 'b');
SELECT options, refusal(format('CREATE USER MAPPING FOR PUBLIC SERVER lake OPTIONS (%s)', options))
FROM unnest(ARRAY[$$access_key_id 'k', secret_access_key 's', session_token 't'$$,
                  $$access_key_id 'k'$$, $$session_token 't'$$, $$password 'p'$$,
                  $$access_key_id E'k\r\nx: y', secret_access_key 's'$$]) options;

-- Each server has an id of its own, for good.
SELECT option_value AS id FROM pg_foreign_server, pg_options_to_table(srvoptions)
WHERE option_name = 'id' \gset
SELECT replace(server(format($$endpoint 'file:///x', id %L$$, upper(:'id'))), upper(:'id'), 'ID');
ALTER SERVER lake OPTIONS (DROP id);
ALTER SERVER lake OPTIONS (SET id '00000000-0000-0000-0000-000000000000');
DROP SERVER lake;
SELECT server(format($$endpoint 'file:///x', id %L$$, :'id'));

-- The server's own files are for superusers.
CREATE ROLE regress_servers;
GRANT USAGE ON FOREIGN DATA WRAPPER holo_s3 TO regress_servers;
SET ROLE regress_servers;
SELECT server($$endpoint 'file:///x'$$);
CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 OPTIONS (endpoint 'https://host', bucket 'b');
ALTER SERVER lake OPTIONS (SET endpoint 'file:///x');
ALTER SERVER lake OPTIONS (ADD ca_file '/x');
RESET ROLE;
DROP OWNED BY regress_servers;
DROP ROLE regress_servers;
