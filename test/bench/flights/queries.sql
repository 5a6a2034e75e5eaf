-- late_flights
SELECT count(*) FROM flights WHERE delay > 15;
-- totals
SELECT avg(delay), sum(distance), min(departure), max(delay) FROM flights;
-- one_route
SELECT count(*), avg(delay) FROM flights WHERE origin = 'SFO' AND destination = 'JFK';
-- one_week
SELECT origin, count(*) AS n FROM flights
WHERE departure >= '2001-01-08' AND departure < '2001-01-15'
GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10;
-- by_origin
SELECT origin, count(*) AS n, avg(delay), max(distance) FROM flights
GROUP BY 1 ORDER BY n DESC, 1 LIMIT 20;
-- worst_routes
SELECT origin, destination, avg(delay) AS mean FROM flights
GROUP BY 1, 2 HAVING count(*) > 50 ORDER BY mean DESC, 1, 2 LIMIT 20;
-- by_month
SELECT date_trunc('month', departure) AS m, count(*), count(*) FILTER (WHERE delay > 60)
FROM flights GROUP BY 1 ORDER BY 1;
-- weekday_and_hour
SELECT extract(dow FROM departure) AS d, extract(hour FROM departure) AS h, avg(delay)
FROM flights GROUP BY 1, 2 ORDER BY 1, 2;
-- distance_bands
SELECT CASE WHEN distance < 500 THEN 'short' WHEN distance < 1500 THEN 'medium' ELSE 'long' END,
    count(*), avg(delay), stddev_samp(delay)
FROM flights GROUP BY 1 ORDER BY 1;
-- delay_histogram
SELECT delay / 10 AS bucket, count(*) FROM flights WHERE delay >= 0 GROUP BY 1 ORDER BY 1;
-- hubs
SELECT origin, count(DISTINCT destination) AS n FROM flights GROUP BY 1 ORDER BY n DESC, 1 LIMIT 20;
-- distinct_minutes
SELECT count(DISTINCT departure) FROM flights;
-- busiest_minutes
SELECT origin, departure, count(*) AS n FROM flights GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 20;
-- longest_delays
SELECT * FROM flights ORDER BY delay DESC, departure, origin, destination LIMIT 20;
-- new_york_days
SELECT departure::date AS d, sum(delay) AS total FROM flights
WHERE destination IN ('JFK', 'LGA', 'EWR') GROUP BY 1 ORDER BY total DESC, 1 LIMIT 10;
-- delay_per_mile
SELECT destination, avg(delay::float8 / distance) AS rate FROM flights WHERE origin LIKE 'S%'
GROUP BY 1 ORDER BY 1 LIMIT 20;
