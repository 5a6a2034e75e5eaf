-- Regular expressions: the heap's answers, whichever engine matches them.
\set ECHO none
\i sql/expr_twins.sql
\set ECHO all
CREATE TABLE twin (id int, t text);
INSERT INTO twin
SELECT id, pick(jumble(8, 'a', 'b'), jumble(9, 'a', 'b', 'c', 'я', ' '), jumble(3, 'ab', 'abc', 'c'),
                jumble(7, 'a', 'B', 'Я', '1', '_', '-', ']', E'\n', ' ', '٣', '—', '中', 'K', 'ſ'),
                pick('http://', 'https://', 'https://www.', NULL) ||
                    jumble(5, 'www.', 'ab', '/', '.ru', '?q=', 'я', '42', E'\n'))
FROM generate_series(1, 240) id;
INSERT INTO twin VALUES (241, repeat('a', 40)), (242, repeat('ab ', 9000) || 'c');
CALL make_holo();

SELECT * FROM compare($$
    t «~¦!~*» «'ab'¦'^(a|ab)+c?$'¦'[а-я]b'¦'[^a]$'¦''¦'a.b'¦'\d\w'¦'\s\S'¦'\yab\M'¦'\m\W*\Y'¦'k|s'¦'b?я c'¦'\.ru\d'»
    t ~ «'[]a-]{2}'¦'[[:upper:][:punct:]]'¦'(?i)Яa'¦'^(a*)*b'¦'(a|aa)+$'¦'a*?b{2,}'¦'\?q=\n'»
    «regexp_like(t, 'B', 'i')¦t SIMILAR TO '(a|b)%c_'¦regexp_count(t, 'a*')¦regexp_substr(t, '(b)+')»
    regexp_replace(t, '^https?://(?:www\.)?([^/]+)«/.*$¦ ¦(/|$)»', «'\1'¦'<\1\2>'»)
    regexp_replace(t, «'\s+'¦'b*'¦'^a'¦'(a)(b)?'¦'\y'¦'ab|c'¦'a.*?b'», '[\&\2\\\x]\', «'g'¦'gi'¦''»)
    substring(t FROM «'\?q=(.*)'¦'^(.*)/(.*)$'¦'[0-9]+'¦'(www\.)?ab'¦'//([^/]*)'¦'^(.*?)b'»)
    (regexp_match(t, «'^https?://([^/]+)(/)?'¦'b+'¦'(A)(b)?', 'i'»))[«1¦2¦3¦2147483647»]
    t COLLATE «"C"¦"C.utf8"¦"en_US.utf8"¦"en-x-icu"» «~ '^\w+$'¦~ '\d'¦~* 'я'¦~ '[[:lower:]]\s'»
$$);

-- PostgreSQL prefers the longest match where backtracking would take the first.
SELECT regexp_replace(t, 'a|ab', '') FROM subject WHERE id = 241;
SET holo.enable_vectorized = on;
SELECT * FROM compare($$
    regexp_replace(t, «'a|ab'¦'a?(?:ab)?(.*)'¦'(a*?)(b*)'¦'(a|b)*'¦'(a)\1'¦'a(?=b)'», '<\1>')
    (regexp_match(t, «'(a|ab)(c)?'¦'(a)(b)'¦left(t, 1)»))[«0¦NULL¦1¦1:2¦id»]
    «t ~ '('¦t ~ '[b-a]'¦t ~ 'a{256}'¦regexp_like(t, 'a', 'g')¦t ~ '(?n)^a$'¦left(t, 9) ~ left(t, 1)»
$$);

-- Random patterns, of which some are in the subset and some are not.
CREATE FUNCTION any_pattern(depth int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    pattern text := '';
BEGIN
    FOR part IN 1..any_from(1, 2 + depth) LOOP
        pattern := pattern || CASE WHEN depth > 0 AND random() < 0.35
            THEN pick('(', '(', '(?:') || any_pattern(depth - 1) ||
                 pick('', '', '|' || any_pattern(0), '|$') || ')'
            ELSE pick('a', 'a', 'b', 'b', 'c', 'я', '.', '[ab]', '[^a]', '\w', ' ') END ||
            pick('', '', '', '', '', '*', '+', '?', '?', '{2}', '{1,2}', pick('*?', '+?', ''));
    END LOOP;
    RETURN pattern;
END $$;
DELETE FROM twin WHERE id = 242;
DELETE FROM subject WHERE id = 242;
SELECT * FROM compare((
    SELECT string_agg(format('regexp_replace(t, %L, ''<\1,\2,\3>'', ''g'')',
                             pick('', '', '^') || any_pattern(id % 3) || pick('', '', '$', '\y')),
                      E'\n')
    FROM generate_series(1, 300) id));
