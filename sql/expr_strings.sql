-- Strings and collations: the heap's answers and errors.
\set ECHO none
\i sql/expr_twins.sql
\set ECHO all
CREATE FUNCTION wild(most int) RETURNS text LANGUAGE sql AS $$
    SELECT pick(NULL, '', jumble(most, 'a', 'b', ' ', '/'), jumble(most, 'a', 'B', 'я', 'Ж', ' '),
                jumble(most, 'a', 'Z', 'I', 'i', '5', '%', '_', '\', ',', ' ', E'\n', 'é', 'ß', 'Σ',
                       'İ', 'ı', 'ǅ', 'Ⱥ', 'ŉ', U&'\0307', 'ά', 'Я', '—', '中', '😀', '𐐀', 'K'),
                jumble(most * 3, 'http://', 'Google', '.ru/', 'поиск', 'ab', '?q='))
$$;
CREATE TABLE twin (id int, t text, u text, v varchar(200), c char(6), c2 char(3), k int, digits text,
                   b bytea, g uuid);
INSERT INTO twin
SELECT id, wild(12), wild(2), wild(5), wild(4)::char(6), wild(2)::char(3),
       pick(NULL, 0, 1, -1, 2, any_from(-15, 15), any_from(-15, 15), 2147483647, -2147483648),
       pick(NULL, ' 1', '-', '', any_from(-4e4, 4e4)::text, any_from(-9e18, 9e18)::text),
       convert_to(wild(2), 'UTF8'), md5(any_from(1, 9)::text)::uuid
FROM generate_series(1, 600) id;
INSERT INTO twin (id, t) VALUES (601, '5%'), (602, '5\x'), (603, repeat('ab', 3000) || 'Google');
CALL make_holo();

SELECT * FROM compare($$
    «length¦octet_length¦char_length»(«t¦c»)
    «substr¦substring»(t, «k¦3¦k, 4¦2, k¦k, k¦9, 11»)
    «left¦right»(t, «k¦9¦-2»)
    «btrim¦ltrim¦rtrim»(t«, u¦, 'aя '¦ »)
    «strpos(t, u)¦position('Google' IN t)¦strpos(t, 'я')¦replace(t, u, v)¦replace(t, 'ab', '')»
    split_part(t, «u¦'/'», «k¦2¦-1»)
    «lpad¦rpad»(v, k % 100«, u¦, 'яb'¦ »)
    «t || u¦c || '.'¦'#' || k¦k::text¦reverse(t)¦length(b)¦c::text¦t::varchar(3)¦t::char(4)»
    «concat(t, '-', k, c)¦concat_ws(u, t, NULL, k, v)¦concat_ws(', ', u, v)»
    «ascii(t)¦translate(t, 'aяa ', 'Ж😀')¦translate(t, u, v)¦repeat(u, k % 9)¦g::text»
    digits::«int2¦int4¦int8¦numeric¦float8»
    («left(digits, id % 5) || '.' || right(digits, id % 4)¦translate(digits, '12', '.0')»)::«numeric¦float8»
    md5(«t¦b¦repeat('x', id % 130)»)
    initcap(«t¦translate(t, '/', '-')¦(split_part('ijs o''b 1a a1b a.b c_d', ' ', id % 6 + 1) || u)» COLLATE «"C"¦"en_US.utf8"¦"en-x-icu"¦"nl-x-icu"»)
$$, :each_simd);

-- char(n) compares without its padding, but LIKE sees it.
SELECT * FROM compare($$
    «t¦c¦b» «=¦<>¦<¦>=» «''¦'a'¦'a '»
    «t = u¦u < v¦c = c2¦c > c2¦c = u¦'a' = u¦g = md5('1')::uuid¦g > md5('2')::uuid»
    «u¦c¦v» «IN¦NOT IN» ('', 'a ', «'я'¦NULL»)
    «greatest¦least»(«t, u, 'b'¦c, c2»)
    «t¦c» «LIKE¦NOT LIKE» «'a'¦'a%'¦'%a'¦'% '¦'______'¦''¦'%'¦'5\%'¦'%Google%'¦'%поиск%ab%'»
    t LIKE «'_я%'¦'%_a_%b'¦'a%_%_'¦'%a_b%'¦'%\\%\_%'¦'%%ab__'¦'5!%' ESCAPE '!'¦ANY ('{a%,%b}')»
    «starts_with(t, 'a')¦starts_with(t, '%')¦t ^@ ''¦t NOT LIKE ALL ('{a%,%b,NULL}')»
$$, :each_simd);

SELECT * FROM compare(replace($$
    «lower¦upper»(t IN_EACH)
    t IN_EACH «ILIKE '%google%'¦NOT ILIKE '%Яж%'¦ILIKE '_i%'¦< u¦>= 'b'¦BETWEEN 'a' AND 'Я'¦= u»
    c IN_EACH <= c2
    least(t, u IN_EACH)
$$, 'IN_EACH', 'COLLATE «"C"¦"C.utf8"¦"en_US.utf8"¦"en-x-icu"¦"tr-x-icu"»'));

-- These are left to PostgreSQL.
SET holo.enable_vectorized = on;
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
SELECT * FROM compare($$
    «lower¦upper»(t COLLATE «"el-x-icu"¦"lt-x-icu"»)
    u COLLATE caseless «= 'b'¦IN ('b', 'ж')¦< v¦<= 'b'»
    t LIKE «u¦'a\'»
    «initcap(t COLLATE "tr-x-icu")¦format('%s-%s', t, k)¦concat(b, g)»
$$);
