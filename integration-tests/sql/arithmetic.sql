-- A CAST to STRING shows a decimal's scale, and with it the type that was derived.
CREATE TABLE input (id INT, i INT, l BIGINT, f FLOAT, d DOUBLE, m DECIMAL(10, 2), w DECIMAL(38, 10)) WITH ('topic' = 'input');

CREATE TABLE integers (id INT, quotient INT, rest INT, mixed BIGINT, negated INT, absolute BIGINT, sign INT, rounded BIGINT,
  cut BIGINT) WITH ('topic' = 'integers');
CREATE TABLE decimals (id INT, added STRING, times STRING, divided STRING, by_int STRING, rest STRING, literal STRING,
  wide_times STRING, wide_divided STRING, wide_added STRING, rounded STRING, tens STRING, low STRING, high STRING,
  cut STRING, sign STRING, widened STRING) WITH ('topic' = 'decimals');
CREATE TABLE floats (id INT, single STRING, mixed STRING, with_decimal STRING, by_zero DOUBLE, rounded DOUBLE, low DOUBLE,
  squared DOUBLE, root DOUBLE, logs DOUBLE, sign DOUBLE, positive BOOLEAN) WITH ('topic' = 'floats');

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
-- {"id":1,"added":"19.35","times":"152.5225","divided":"4.116667","by_int":"100.00000000000","rest":"0.45","literal":"1121.380","wide_times":"152415787.532387","wide_divided":"999.65011346","wide_added":"12333.328901235","rounded":"12.4","tens":"10","low":"12","high":"13","cut":"12.3","sign":"1.00","widened":"12.35"}
-- {"id":2,"added":"-22.05","times":"226.5025","divided":"-5.016667","by_int":"82.05980066445","rest":"-0.35","literal":"-1121.380","wide_times":"0.000000","wide_divided":"0.00000000","wide_added":"15.050000000","rounded":"-15.1","tens":"-20","low":"-16","high":"-15","cut":"-15.0","sign":"-1.00","widened":"-1235.00"}
-- {"id":3,"added":"0.01","times":"0.0001","divided":"0.003333","by_int":"0.00000000000","rest":"0.01","literal":"0.000","wide_times":null,"wide_divided":"999999999999999999999999999950.00000000","wide_added":"9999999999999999999999999999.490000000","rounded":"0.0","tens":"0","low":"0","high":"1","cut":"0.0","sign":"1.00","widened":"0.00"}
-- {"id":4,"added":null,"times":null,"divided":null,"by_int":null,"rest":null,"literal":null,"wide_times":null,"wide_divided":null,"wide_added":null,"rounded":null,"tens":null,"low":null,"high":null,"cut":null,"sign":null,"widened":null}

-- expect floats
-- {"id":1,"single":"0.010000001","mixed":"7.1","with_decimal":"12.450000001490116","by_zero":"Infinity","rounded":1.01,"low":1.0,"squared":49.0,"root":3.5142566781611158,"logs":3.0,"sign":1.0,"positive":true}
-- {"id":2,"single":"12.25","mixed":"-10.5","with_decimal":"-18.55","by_zero":"-Infinity","rounded":-2.68,"low":-3.0,"squared":49.0,"root":3.8794329482541645,"logs":3.0,"sign":-1.0,"positive":false}
-- {"id":3,"single":"0.0","mixed":"0.0","with_decimal":"0.01","by_zero":"NaN","rounded":0.0,"low":0.0,"squared":0.0,"root":0.1,"logs":3.0,"sign":0.0,"positive":false}
-- {"id":4,"single":null,"mixed":null,"with_decimal":null,"by_zero":null,"rounded":null,"low":null,"squared":null,"root":null,"logs":null,"sign":null,"positive":null}

-- expect integers
-- {"id":1,"quotient":3,"rest":3,"mixed":8644,"negated":-7,"absolute":1235,"sign":1,"rounded":1240,"cut":1230}
-- {"id":2,"quotient":-3,"rest":-3,"mixed":8644,"negated":7,"absolute":1235,"sign":-1,"rounded":-1240,"cut":-1230}
-- {"id":3,"quotient":0,"rest":0,"mixed":-1,"negated":0,"absolute":0,"sign":0,"rounded":0,"cut":0}
-- {"id":4,"quotient":null,"rest":null,"mixed":null,"negated":null,"absolute":null,"sign":null,"rounded":null,"cut":null}
