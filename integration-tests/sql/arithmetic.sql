-- A CAST to STRING shows a decimal's scale, and with it the type that was derived.
CREATE TABLE input (id INT, i INT, l BIGINT, f FLOAT, d DOUBLE, m DECIMAL(10, 2), w DECIMAL(38, 10)) WITH ('topic' = 'input');

CREATE TABLE integers (id INT, quotient INT, rest INT, mixed BIGINT, negated INT, absolute BIGINT, sign INT, rounded BIGINT,
  cut BIGINT) WITH ('topic' = 'integers');
CREATE TABLE decimals (id INT, added STRING, times STRING, divided STRING, by_int STRING, rest STRING, literal STRING,
  wide_times STRING, wide_divided STRING, wide_added STRING, rounded STRING, tens STRING, low STRING, high STRING,
  cut STRING, sign STRING, widened STRING) WITH ('topic' = 'decimals');
CREATE TABLE floats (id INT, single STRING, mixed STRING, with_decimal STRING, by_zero DOUBLE, rounded DOUBLE, low DOUBLE,
  power DOUBLE, root DOUBLE, logs DOUBLE, sign DOUBLE, positive BOOLEAN) WITH ('topic' = 'floats');

INSERT INTO integers SELECT id, i / 2, MOD(l, 7), i * l - 1, -i, ABS(l), SIGN(i), ROUND(l, -1), TRUNCATE(l, -1) FROM input;
INSERT INTO decimals
SELECT id, CAST(m + i AS STRING), CAST(m * m AS STRING), CAST(m / 3.0 AS STRING), CAST(l / m AS STRING), CAST(MOD(m, 0.7) AS STRING),
  CAST(0.908 * l AS STRING), CAST(w * w AS STRING), CAST(w / m AS STRING), CAST(w - m AS STRING), CAST(ROUND(m, 1) AS STRING),
  CAST(ROUND(m, -1) AS STRING), CAST(FLOOR(m) AS STRING), CAST(CEIL(m) AS STRING), CAST(TRUNCATE(m, 1) AS STRING),
  CAST(SIGN(m) AS STRING), CAST(CASE WHEN i > 0 THEN m ELSE l END AS STRING)
FROM input;
INSERT INTO floats
SELECT id, CAST(f * f AS STRING), CAST(f + i AS STRING), CAST(f + m AS STRING), d / (d - d), ROUND(d, 2), FLOOR(d), POWER(i, 2),
  SQRT(ABS(m)), LOG10(1000 + 0 * i), SIGN(d), d > 0
FROM input;

-- input input
-- {"id":1,"i":7,"l":1235,"f":0.1,"d":1.005,"m":12.35,"w":12345.6789012345}
-- {"id":2,"i":-7,"l":-1235,"f":-3.5,"d":-2.675,"m":-15.05,"w":-0.0000000005}
-- {"id":3,"i":0,"l":0,"f":0,"d":0,"m":0.01,"w":9999999999999999999999999999.5}
-- {"id":4}

-- expect decimals
-- expect floats
-- expect integers
