-- Text with a NUL or a broken character: the heap's answers and errors.
\set ECHO none
\i sql/expr_twins.sql
\set ECHO all
CREATE CAST (bytea AS text) WITHOUT FUNCTION;
CREATE TABLE twin (id int, t text);
INSERT INTO twin
SELECT row_number() OVER (), (convert_to(repeat('a', lead), 'UTF8') || flaw || rest)::text
FROM unnest('{"", ab, "\\303\\251bcd"}'::bytea[]) rest, unnest('{0, 3, 61, 62, 63, 64}'::int[]) lead,
     unnest('{"\\x00", "\\xc3", "\\xc300", "\\xa9", "\\xe280", "\\xf09f98", "\\xf09f9880", "\\xff"}'::bytea[]) flaw;
CALL make_holo();

SELECT * FROM compare($$
    «length¦reverse¦upper¦initcap¦btrim»(t)
    «substr(t, 2, 3)¦right(t, 2)¦strpos(t, 'b')¦lpad(t, 5)¦translate(t, 'a', 'é')¦replace(t, 'a', '')»
    «t ~ '^a*.$'¦regexp_replace(t, 'a(.)', '\1')¦t ILIKE '%B%'¦t LIKE '%b%'»
$$, :each_simd);
