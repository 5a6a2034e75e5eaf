-- Integers, floats and numeric: the heap's answers and errors.
\set ECHO none
\i sql/expr_twins.sql
\set ECHO all
-- The middle third has narrow ranges and one scale, so that it takes the unchecked paths.
CREATE FUNCTION wild(bits int) RETURNS bigint LANGUAGE sql AS $$
    SELECT pick(NULL, 0, 1, -1, 2, -(2::numeric ^ (bits - 1)), 2::numeric ^ (bits - 1) - 1,
                any_from(-70, 70), trunc((random() - 0.5) * 2 ^ any_from(1, bits))::numeric)::bigint
$$;
CREATE FUNCTION wild_float() RETURNS float8 LANGUAGE sql AS $$
    SELECT pick(NULL, 0, '-0', 'NaN', 'Infinity', '-Infinity', 1, -1, 0.5, 2.5, 1e308, 5e-324,
                9223372036854775808, 2147483647.5, 0.1, 999999999999999.9, 0.00099999999999999995,
                any_from(-9999, 9999) / 8.0, (random() - 0.5) * 10 ^ any_from(-10, 20),
                (random() - 0.5) * 10 ^ any_from(-10, 20), random() * 10 ^ any_from(-300, 300))
$$;
CREATE FUNCTION wild_single() RETURNS float4 LANGUAGE sql AS $$
    SELECT pick(NULL, 0, '-0', 'NaN', 'Infinity', '-Infinity', 1, 3e38, 1e-45, 32767.5,
                any_from(-9999, 9999) / 8.0, (random() - 0.5) * 10 ^ any_from(-9, 9))::float4
$$;
CREATE FUNCTION wild_numeric() RETURNS numeric LANGUAGE sql AS $$
    SELECT pick(pick(NULL, 'NaN', 'Infinity', '-Infinity', 0, 0.000, 1, 1.00, -0.5, 9999, 10000,
                     0.0001, 36028797018963967, -36028797018963968, 1e38 - 1, 1e-38, 1e-39, 1e100),
                (pick('-0', '0') || jumble(most, VARIADIC digits) || '.' ||
                 jumble(most, VARIADIC digits))::numeric)
    FROM pick(3, 9, 22) most, string_to_array('0 0 1 2 3 4 5 5 6 7 8 9 9', ' ') digits
$$;
CREATE TABLE twin (id int, s int2, s2 int2, i int4, i2 int4, l int8, l2 int8, r float4, r2 float4,
                   f float8, f2 float8, n numeric, n2 numeric, m numeric(12, 2), m2 numeric(7, 4));
INSERT INTO twin
SELECT id, wild(16), wild(16), wild(32), wild(32), wild(64), wild(64), wild_single(), wild_single(),
       wild_float(), wild_float(), wild_numeric(), wild_numeric(),
       pick(NULL, 'NaN', 0, 9999999999.99, any_from(-1e6, 1e6) / 100.0), any_from(-9e6, 9e6) / 1e4
FROM generate_series(1, 600) id WHERE id NOT BETWEEN 201 AND 400;
INSERT INTO twin
SELECT id, any_from(-99, 99), any_from(1, 9), any_from(-9999, 9999), any_from(-40, -2),
       any_from(-4e15, 4e15), any_from(3, 1000), random() * 100, random() + 1, random() * 1e4 - 5e3,
       random() + 1, any_from(-1e7, 1e7) * 0.001, any_from(1, 300), any_from(-1e6, 1e6) * 0.01,
       pick(NULL, 1, any_from(1, 9e4) * 0.0001)
FROM generate_series(201, 400) id;
CALL make_holo();

-- Overflow is raised at the declared width, and a zero divisor or INT_MIN / -1 traps nothing.
SELECT * FROM compare($$
    «s¦i¦l» «+¦-¦*¦/» «s2¦i2¦l2»
    «s % s2¦i % i2¦l % l2¦mod(i, i2)¦i & i2¦l | l2¦s # s2¦s << i2¦i << i2¦l << i2¦i >> i2¦l >> i2»
    «i¦l» «+¦*¦/¦%» «7¦-1¦100»
    «1000 -¦1000 /¦3 *» «s¦l»
    «-¦@ ¦abs»(«s¦i¦l»)
    «i::int2¦l::int2¦l::int4¦s::int8¦(i > 0)::int¦(i / 100) % 10 - s2¦i / 0 + NULL»
$$, :each_simd);

-- Floats overflow and underflow with errors; NaN equals itself and sorts last; -0 keeps its sign.
SELECT * FROM compare($$
    «r¦f» «+¦-¦*¦/» «r2¦f2¦2.5::float4»
    «1 /¦1 -» f
    «-¦abs¦sign¦round¦trunc¦floor¦ceil¦sqrt¦cbrt¦exp¦ln¦log¦sin¦cos¦atan»(f)
    «tan¦asin¦acos¦radians¦degrees»(«f¦f2 - 1»)
    width_bucket(«f¦s¦s / 10.0::float8¦n¦m¦m2», «0, 100, 10¦-7, 0.7, 77¦s2, 50, 3¦0, 9, s2¦9, 0, 3»)
    «-r¦abs(r)¦f ^ f2¦power(f, 2)¦power(s, s2)¦|/ f»
    «s¦i¦l»::«float4¦float8¦numeric»
    «r¦f¦n¦m»::«int2¦int4¦int8¦float4¦float8¦numeric»
$$, :each_simd);

-- Each numeric has its own scale, and that of a quotient depends on the values.
SELECT * FROM compare($$
    «n¦m» «+¦-¦*¦/¦%» «n2¦m2¦3¦0.125»
    «-¦abs¦sign¦round¦trunc¦floor¦ceil¦sqrt»(«n¦m»)
    «round¦trunc»(n, «2¦0¦-3¦30¦s2 % 50»)
    n::numeric(«5¦10, 3¦40, 20¦3, 5¦5, -2»)
    «l::numeric / i¦round(i::numeric / s, 2)¦(m / m2)::float8¦m * (1 - m2) * (1 + m2)¦100.0 * i / l»
    «round(f::numeric, 3)¦sqrt(abs(n2))¦n::text¦concat(m, '/', l)¦i::bool¦(i > 0)::text»
$$, :each_simd);

SELECT * FROM compare($$
    «i¦l¦f¦n» «=¦<>¦<¦<=¦>¦>=» «i2¦1¦0.5»
    «5¦-9223372036854775808¦9223372036854775807» «<¦>=¦>» l
    «s < l¦r = f¦r > r2¦f <= f2¦n = n2¦n < n2¦m > m2¦m = 0¦m2 >= 1.00005¦n > 1e40»
    «f¦n» «=¦<¦>=» «'NaN'¦'-0'¦'Infinity'»
    «greatest¦least»(«i, i2, 5¦s, l¦f, f2¦n, n2, 1.0¦id, 300»)
    «i¦l» «IN¦NOT IN» (0, «2¦1, NULL¦1, 2, 3, 5, 8, 13, -21¦1, 2, 3, 5, 8, 13, 2147483647»)
    «f¦n¦m2» IN (0, 1, 0.5, 'NaN')
$$, :each_simd);
