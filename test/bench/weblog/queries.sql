-- count_downloads
SELECT count(*) FROM hits WHERE isdownload = 1;
-- count_narrow_windows
SELECT count(*) FROM hits WHERE windowclientwidth < 800 AND windowclientheight BETWEEN 300 AND 700;
-- totals
SELECT count(*), sum(islink), avg(windowclientheight), max(mobilephone) FROM hits;
-- wide_sum
SELECT sum(urlhash), avg(refererhash) FROM hits;
-- time_span
SELECT min(eventtime), max(eventtime), min(regionid), max(regionid) FROM hits;
-- many_sums
SELECT sum(windowclientwidth + 1), sum(windowclientwidth + 2), sum(windowclientwidth - 3),
    sum(windowclientheight + 4), sum(windowclientheight * 2), sum(resolutionwidth + isrefresh),
    sum(windowclientwidth::integer * windowclientheight), sum(regionid / 7), sum(regionid % 11),
    sum(resolutionwidth - windowclientwidth)
FROM hits;
-- conditional_counts
SELECT count(*) FILTER (WHERE mobilephone > 0), count(*) FILTER (WHERE searchphrase <> ''),
    sum(CASE WHEN referer = '' THEN 1 ELSE 0 END)
FROM hits;
-- distinct_addresses
SELECT count(DISTINCT clientip) FROM hits;
-- distinct_titles
SELECT count(DISTINCT title) FROM hits;
-- distinct_pairs
SELECT DISTINCT traficsourceid, resolutionwidth FROM hits ORDER BY 1, 2;
-- by_source
SELECT traficsourceid, count(*), avg(windowclientwidth) FROM hits GROUP BY 1 ORDER BY 1;
-- by_day
SELECT eventdate, count(*), sum(isrefresh), count(DISTINCT counterid) FROM hits
GROUP BY 1 ORDER BY 1;
-- by_hour
SELECT extract(hour FROM eventtime) AS h, count(*) FROM hits WHERE dontcounthits = 0
GROUP BY 1 ORDER BY 1;
-- site_visitors
SELECT counterid, count(DISTINCT userid) AS visitors FROM hits
GROUP BY 1 ORDER BY visitors DESC, 1 LIMIT 20;
-- site_summary
SELECT counterid, count(*) AS views, sum(islink), avg(windowclientheight), count(DISTINCT clientip)
FROM hits GROUP BY 1 ORDER BY views DESC, 1 LIMIT 20;
-- phone_addresses
SELECT mobilephonemodel, resolutionwidth, count(DISTINCT clientip) AS n FROM hits
WHERE mobilephone > 0 GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 20;
-- top_phrases
SELECT searchphrase, count(*) AS n, max(eventdate) FROM hits WHERE searchengineid > 0
GROUP BY 1 ORDER BY n DESC, 1 LIMIT 20;
-- phrase_reach
SELECT searchphrase, count(DISTINCT regionid) AS n FROM hits WHERE searchphrase <> ''
GROUP BY 1 ORDER BY n DESC, 1 LIMIT 20;
-- top_addresses
SELECT clientip, count(*) AS n FROM hits GROUP BY 1 ORDER BY n DESC, 1 LIMIT 20;
-- user_days
SELECT userid, eventdate, count(*) AS n FROM hits GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 20;
-- user_hour_phrase
SELECT userid, extract(hour FROM eventtime) AS h, searchphrase, count(*) AS n FROM hits
GROUP BY 1, 2, 3 ORDER BY n DESC, 1, 2, 3 LIMIT 20;
-- every_row_a_group
SELECT watchid, regionid, count(*) AS n, max(islink), avg(windowclientwidth) FROM hits
GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 20;
-- address_blocks
SELECT clientip / 65536 AS block, regionid + 1 AS region, count(*) AS n FROM hits
GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 20;
-- top_referers
SELECT referer, count(*) AS n FROM hits GROUP BY 1 ORDER BY n DESC, 1 LIMIT 20;
-- top_titles
SELECT title, count(*) AS n, sum(isrefresh) FROM hits WHERE title <> ''
GROUP BY 1 ORDER BY n DESC, 1 LIMIT 20;
-- one_event_source
SELECT count(*), min(eventtime) FROM hits WHERE urlhash = 2868770270353813622;
-- one_user
SELECT eventtime, counterid, watchid FROM hits WHERE userid = 435090932899640449 ORDER BY 1, 3;
-- referer_contains
SELECT count(*) FROM hits WHERE referer LIKE '%google%';
-- url_prefix
SELECT count(*) FROM hits WHERE url LIKE 'https://ka%' AND url LIKE '%.html';
-- title_ilike
SELECT counterid, min(url), count(*) AS n FROM hits WHERE title ILIKE '%GOOGLE%'
GROUP BY 1 ORDER BY n DESC, 1 LIMIT 20;
-- campaign_pages
SELECT regionid, max(title), count(*) AS n, count(DISTINCT userid) FROM hits
WHERE url LIKE '%source=blo%' AND referer NOT LIKE '%.ru/%' AND searchphrase <> ''
GROUP BY 1 ORDER BY n DESC, 1 LIMIT 20;
-- latest_rows
SELECT * FROM hits WHERE referer LIKE '%google%' ORDER BY eventtime DESC, watchid LIMIT 20;
-- latest_searches
SELECT eventtime, searchphrase FROM hits WHERE searchengineid > 0
ORDER BY eventtime DESC, searchphrase LIMIT 20;
-- last_titles
SELECT title FROM hits ORDER BY title DESC LIMIT 20;
-- title_lengths
SELECT regionid, avg(length(title)) AS mean, count(*) FROM hits WHERE title <> ''
GROUP BY 1 HAVING count(*) > 5000 ORDER BY mean DESC, 1 LIMIT 20;
-- url_hosts
SELECT regexp_replace(url, '^[a-z]+://([^/]*).*$', '\1') AS host, count(*) AS n, max(url) FROM hits
GROUP BY 1 HAVING count(*) > 1000 ORDER BY n DESC, 1 LIMIT 20;
-- url_sections
SELECT split_part(url, '/', 4) AS section, count(*) AS n FROM hits
GROUP BY 1 ORDER BY n DESC, 1 LIMIT 20;
-- site_pages
SELECT url, title, count(*) AS n FROM hits
WHERE counterid = 62 AND eventdate BETWEEN '2013-07-05' AND '2013-07-25' AND isrefresh = 0
GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 20;
-- site_sources
SELECT traficsourceid, CASE WHEN searchengineid = 0 THEN referer ELSE searchphrase END AS origin,
    count(*) AS n
FROM hits WHERE counterid = 101 AND eventdate >= '2013-07-15' AND traficsourceid IN (-1, 0, 3)
GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 20 OFFSET 200;
-- site_timeline
SELECT date_trunc('hour', eventtime) AS h, count(*), count(DISTINCT userid) FROM hits
WHERE counterid = 62 AND eventdate BETWEEN '2013-07-10' AND '2013-07-12' GROUP BY 1 ORDER BY 1;
