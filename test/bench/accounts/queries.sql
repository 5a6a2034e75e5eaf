-- totals
SELECT count(*), sum(balance), avg(score) FROM accounts WHERE active;
-- by_region
SELECT region, status, count(*), sum(balance) FROM accounts GROUP BY 1, 2 ORDER BY 1, 2;
-- top_owners
SELECT owner, sum(balance) FROM accounts GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- search
SELECT count(*), max(updated) FROM accounts WHERE token LIKE '%abc%';
