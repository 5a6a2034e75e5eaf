-- Text in server encodings other than UTF-8, where a byte above 127 means something else.
\set home :DBNAME
CREATE DATABASE regress_expr_latin1 TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C';
CREATE DATABASE regress_expr_euc_jp TEMPLATE template0 ENCODING 'EUC_JP' LOCALE 'C';
\set load 'CREATE EXTENSION holo; CREATE TABLE words (id int, t text) USING holo;'
\set query 'SELECT id, length(t), substr(t, 2, 1) = right(t, 1) AS ends, strpos(t, right(t, 1)), t LIKE \'__\' AS two, t LIKE \'%\' || :letter || \'%\' AS has, t ~ \'^.{2}$\' AS regex, octet_length(upper(btrim(t, :letter))) AS trimmed FROM words ORDER BY id;'

\c regress_expr_latin1
:load
\set letter 'E\'\\xa9\''
INSERT INTO words VALUES (1, E'\xc3\xa9'), (2, E'\xa9\xa9\xe9'), (3, 'ab');
SELECT holo.flush('words') \gset
:query

-- The bytes of this letter also lie across the two characters of the first word.
\c regress_expr_euc_jp
:load
\set letter 'E\'\\xa2\\xa4\''
INSERT INTO words VALUES (1, E'\xa4\xa2\xa4\xa4'), (2, E'\xa2\xa4ab'), (3, 'ab');
SELECT holo.flush('words') \gset
:query

\c :home
DROP DATABASE regress_expr_latin1 (FORCE);
DROP DATABASE regress_expr_euc_jp (FORCE);
