CREATE TABLE input (id INT, v STRING, d DOUBLE, m DECIMAL(10, 3), b BOOLEAN, ts TIMESTAMP(6)) WITH ('topic' = 'input');

CREATE TABLE from_text (id INT, i INT, d DOUBLE, m DECIMAL(5, 1), b BOOLEAN, dt DATE, ts TIMESTAMP(3), cut STRING, padded STRING,
  y BYTES) WITH ('topic' = 'from_text');
CREATE TABLE others (id INT, d_int INT, d_decimal DECIMAL(8, 2), d_float FLOAT, d_text STRING, m_int BIGINT, m_narrow DECIMAL(3, 1),
  m_text STRING, b_int INT, b_text STRING, i_bool BOOLEAN, t0 STRING, t3 STRING, t6 STRING, dt STRING, tm STRING, tm3 STRING,
  midnight TIMESTAMP(3), z TIMESTAMP_LTZ(3)) WITH ('topic' = 'others');

INSERT INTO from_text
SELECT id, TRY_CAST(v AS INT), TRY_CAST(v AS DOUBLE), TRY_CAST(v AS DECIMAL(5, 1)), TRY_CAST(v AS BOOLEAN),
  CASE WHEN id > 4 THEN TRY_CAST(v AS DATE) END, CASE WHEN id > 4 THEN TRY_CAST(v AS TIMESTAMP(3)) END, CAST(v AS VARCHAR(2)),
  CAST(v AS CHAR(4)), CAST(v AS BYTES)
FROM input;
INSERT INTO others
SELECT id, CAST(d AS INT), CAST(d AS DECIMAL(8, 2)), CAST(d AS FLOAT), CAST(d AS STRING), CAST(m AS BIGINT), CAST(m AS DECIMAL(3, 1)),
  CAST(m AS STRING), CAST(b AS INT), CAST(b AS STRING), CAST(id - 1 AS BOOLEAN), CAST(CAST(ts AS TIMESTAMP(0)) AS STRING),
  CAST(CAST(ts AS TIMESTAMP(3)) AS STRING), CAST(ts AS STRING), CAST(CAST(ts AS DATE) AS STRING), CAST(CAST(ts AS TIME) AS STRING),
  CAST(CAST(ts AS TIME(3)) AS STRING), CAST(CAST(ts AS DATE) AS TIMESTAMP(3)), CAST(ts AS TIMESTAMP_LTZ(3))
FROM input;

-- input input
-- {"id":1,"v":"1","d":2.675,"m":-2.950,"b":true,"ts":"2024-02-29 09:30:15.987654"}
-- {"id":2,"v":" -12.75 ","d":-1.5e-5,"m":123.456,"b":false,"ts":"2024-02-29 00:00:00"}
-- {"id":3,"v":"yes","d":12345678.9,"m":0,"ts":"2024-02-29 23:59:59.5"}
-- {"id":4,"v":"1e3"}
-- {"id":5,"v":"2024-02-29"}
-- {"id":6,"v":"2024-02-29 09:30:15.987654"}
-- {"id":7,"v":"né"}
-- {"id":8}

-- expect from_text
-- expect others
