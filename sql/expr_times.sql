-- Dates, times and intervals: the heap's answers and errors, in several time zones.
\set ECHO none
\i sql/expr_twins.sql
\set ECHO all
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET IntervalStyle = 'postgres';
-- Many lie near a change of offset in one of the zones below, or near the end of a year or month.
CREATE FUNCTION wild() RETURNS timestamp LANGUAGE sql AS $$
    SELECT pick(pick(NULL, 'infinity', '-infinity', '4714-11-24 BC', '0001-01-01', '0101-01-01',
                     '9998-12-31 23:59:59.999999', '294276-12-31 23:59:59'::timestamp),
                near + any_from(-60, 60) * interval '30 min', near + any_from(-8, 20) * interval '30 min',
                near + random() * interval '5 days', date '2000-01-01' + (random() - 0.5) * interval '500 years',
                date '5000-01-01' + (random() - 0.5) * interval '9990 years')
    FROM pick('2021-03-14', '2021-11-07', '2018-11-04', '2018-02-18', '2021-04-04', '2011-12-30',
              '1883-11-18', '2020-02-28', '2020-12-29', '1999-12-31', '2024-01-30'::timestamp) near
$$;
CREATE FUNCTION wild_interval() RETURNS interval LANGUAGE sql AS $$
    SELECT pick(NULL, '0', '1 mon', '30 days', '720 hours', '-1 day 24 hours', '178000000 years',
                '2000000000 days', make_interval(0, any_from(-30, 30)::int, 0, any_from(-40, 40)::int,
                                                 0, 0, any_from(-9e10, 9e10) / 1e6),
                random() * interval '3 hours')
$$;
CREATE TABLE twin (id int, ts timestamp, tz timestamptz, d date, d2 date, tm time, v interval,
                   v2 interval, k int);
INSERT INTO twin
SELECT id, wild(), wild(), pick(wild()::date, wild()::date, wild()::date, '5874897-12-31'), wild(),
       pick('24:00', '00:00', wild()::time), wild_interval(), wild_interval(),
       pick(NULL, any_from(-400, 400), any_from(-400, 400), 2147483647, -2000000000)
FROM generate_series(1, 450) id WHERE id NOT BETWEEN 151 AND 300;
INSERT INTO twin
SELECT id, at, at, at, at + interval '40 days', at, random() * interval '3 days', '1 hour', id % 7
FROM generate_series(151, 300) id,
     LATERAL (SELECT timestamp '2013-07-14' + (id + random() - 200) * interval '47 min') s (at);
CALL make_holo();

SELECT * FROM compare($$
    «extract(epoch FROM ¦date_part('epoch', »«ts¦d¦tm¦v»)
    extract(«microseconds¦milliseconds¦second¦minute¦hour» FROM «ts¦tm¦v»)
    extract(«day¦week¦month¦quarter¦year¦decade¦century¦millennium¦dow¦isodow¦doy¦isoyear» FROM «ts¦d»)
    date_part(«'ms'¦'second'¦'Hours'¦'day'¦'month'¦'year'», «ts¦v»)
    date_trunc(«'us'¦'ms'¦'second'¦'minute'¦'hour'¦'day'¦'week'¦'month'¦'quarter'¦'year'», ts)
    date_trunc(«'decade'¦'century'¦'millennium'», ts)
    date_bin(«'15 min'¦'7 days 1 us'», «ts¦tz», «'2001-01-01'¦'2500-06-01 01:02:03'»)
    «ts¦d» «+¦-» «v¦interval '1 day 2 hours'¦interval '1 month'»
    «d + k¦d - k¦d - d2¦d + 7¦ts - d2::timestamp¦tm - time '12:00'¦ts::date¦ts::time¦d::timestamp»
    «tm + v¦tm - v¦d + tm¦d::text¦ts::text¦tm::varchar¦age(ts, d2)¦age(ts, '2020-01-31 12:00')»
    to_char(ts, «'Month MONTH month Mon MON mon FMMonth FMMon'¦'Day DAY day Dy DY dy fmday D ID'»)
    to_char(ts, «'YY FMYY FMYYYY-"Q"Q IYYY"W"IW WW DDD FMDDD'¦'yyyy-mm-dd"T"hh24:mi:ss.ms FMUS'¦'""'»)
    to_char(ts, «'HH HH12 FMHH12 AM pm'¦'FMMM/FMDD, FMHH24:FMMI (1)'¦'DD "of" Mon "YYYY'»)
    «left(ts::text, 10 + id % 18)¦replace(ts::text, ' ', 'T')¦translate(ts::text, '12', '36')»::«date¦timestamp»
    make_date(«k¦2024¦1900», id % 14, id % 33)
    «v + v2¦v - v2¦-v¦v * k¦k * interval '1 day'¦v / 4¦v * 0.3¦v = v2¦v < v2¦greatest(v, v2)»
    «to_timestamp(k)¦to_timestamp(k / 7.0)¦to_char(ts, 'YYYY-MM-DD HH24:MI:SS')¦to_char(ts, 'YYYYMM')»
    «d¦ts» «=¦<¦>=» «d2¦date '2013-07-14'¦timestamp '2013-07-14 12:00'¦timestamp 'infinity'»
    «ts¦tz» AT TIME ZONE «'UTC'¦'PDT'¦'Asia/Kathmandu'¦'America/New_York'¦'<+03>-3'¦'AAA5BBB'»
    date_trunc(«'hour'¦'day'», tz, 'America/Sao_Paulo')
$$, :each_simd);

-- Offsets that change by an hour, at midnight, by half an hour and by a whole day.
SELECT zone, compared.*
FROM unnest('{UTC,America/New_York,America/Sao_Paulo,Australia/Lord_Howe,Pacific/Apia}'::text[]) zone,
     set_config('TimeZone', zone, false) applied,
     compare($$
    «tz::date¦tz::time¦tz::timestamp¦ts::timestamptz¦d::timestamptz¦to_char(tz, 'DD.MM HH24:MI')»
    «tz::text¦to_char(tz, 'Dy HH AM')¦age(tz, ts)¦age(tz, tz - interval '40 min')»
    date_trunc(«'minute'¦'hour'¦'day'¦'week'¦'year'», tz)
    extract(«minute¦hour¦day¦epoch» FROM tz)
    tz «+ v¦- interval '1 day'¦+ interval '1 month 90 min'¦- timestamptz '2021-03-14 12:00+00'»
    «d¦ts» «=¦<» «tz¦timestamptz '2021-11-07 06:00+00'»
    tz >= «date '2018-11-04'¦date '5874897-12-31'¦timestamp '2021-03-14 02:30'»
$$ || left(applied, 0)) compared;

-- These are left to PostgreSQL.
SET holo.enable_vectorized = on;
SELECT * FROM compare($$
    «extract(julian FROM d)¦extract(timezone FROM tz)¦extract(hour FROM d)¦date_trunc('dow', ts)»
    «ts AT TIME ZONE 'MSK'¦ts AT TIME ZONE 'Nowhere'¦date_bin('1 month', ts, '2001-01-01')»
    date_trunc('day', v)
    to_char(ts, «'SSSS'¦'IDDD'¦'DDth'¦'YYY'¦'DDTHH24'¦'TMMon'¦'FM-DD'¦''¦'\"DD'»)
$$);
SET DateStyle = 'SQL, DMY';
SELECT * FROM compare('«d::text¦ts::text¦tz::text¦tm::text¦to_char(ts, ''YYYY-MM-DD'')::date»');

-- Random formats, of which some are native and some are not.
SELECT * FROM compare((
    SELECT string_agg(format('to_char(ts, %L)', jumble(5, VARIADIC pieces || pieces[id % 9 + 1])), E'\n')
    FROM generate_series(1, 200) id, string_to_array(
        'D d DD ID SS YY YYYY FM - Day Dy dy Mon MON mm MI MS HH 24 AM WW IW Q " , th Y', ' ') pieces));
