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
-- {"id":1,"i":1,"d":1.0,"m":1,"b":true,"dt":null,"ts":null,"cut":"1","padded":"1   ","y":"MQ=="}
-- {"id":2,"i":-12,"d":-12.75,"m":-12.8,"b":null,"dt":null,"ts":null,"cut":" -","padded":" -12","y":"IC0xMi43NSA="}
-- {"id":3,"i":null,"d":null,"m":null,"b":true,"dt":null,"ts":null,"cut":"ye","padded":"yes ","y":"eWVz"}
-- {"id":4,"i":null,"d":1000.0,"m":1E+3,"b":null,"dt":null,"ts":null,"cut":"1e","padded":"1e3 ","y":"MWUz"}
-- {"id":5,"i":null,"d":null,"m":null,"b":null,"dt":"2024-02-29","ts":"2024-02-29 00:00:00","cut":"20","padded":"2024","y":"MjAyNC0wMi0yOQ=="}
-- {"id":6,"i":null,"d":null,"m":null,"b":null,"dt":"2024-02-29","ts":"2024-02-29 09:30:15.987","cut":"20","padded":"2024","y":"MjAyNC0wMi0yOSAwOTozMDoxNS45ODc2NTQ="}
-- {"id":7,"i":null,"d":null,"m":null,"b":null,"dt":null,"ts":null,"cut":"né","padded":"né  ","y":"bsOp"}
-- {"id":8,"i":null,"d":null,"m":null,"b":null,"dt":null,"ts":null,"cut":null,"padded":null,"y":null}

-- expect others
-- {"id":1,"d_int":2,"d_decimal":2.68,"d_float":2.675,"d_text":"2.675","m_int":-2,"m_narrow":-3,"m_text":"-2.950","b_int":1,"b_text":"TRUE","i_bool":false,"t0":"2024-02-29 09:30:15","t3":"2024-02-29 09:30:15.987","t6":"2024-02-29 09:30:15.987654","dt":"2024-02-29","tm":"09:30:15","tm3":"09:30:15","midnight":"2024-02-29 00:00:00","z":"2024-02-29 09:30:15.987Z"}
-- {"id":2,"d_int":0,"d_decimal":0,"d_float":-1.5E-5,"d_text":"-1.5E-5","m_int":123,"m_narrow":null,"m_text":"123.456","b_int":0,"b_text":"FALSE","i_bool":true,"t0":"2024-02-29 00:00:00","t3":"2024-02-29 00:00:00.000","t6":"2024-02-29 00:00:00.000000","dt":"2024-02-29","tm":"00:00:00","tm3":"00:00:00","midnight":"2024-02-29 00:00:00","z":"2024-02-29 00:00:00Z"}
-- {"id":3,"d_int":12345678,"d_decimal":null,"d_float":1.2345679E7,"d_text":"1.23456789E7","m_int":0,"m_narrow":0,"m_text":"0.000","b_int":null,"b_text":null,"i_bool":true,"t0":"2024-02-29 23:59:59","t3":"2024-02-29 23:59:59.500","t6":"2024-02-29 23:59:59.500000","dt":"2024-02-29","tm":"23:59:59","tm3":"23:59:59","midnight":"2024-02-29 00:00:00","z":"2024-02-29 23:59:59.5Z"}
-- {"id":4,"d_int":null,"d_decimal":null,"d_float":null,"d_text":null,"m_int":null,"m_narrow":null,"m_text":null,"b_int":null,"b_text":null,"i_bool":true,"t0":null,"t3":null,"t6":null,"dt":null,"tm":null,"tm3":null,"midnight":null,"z":null}
-- {"id":5,"d_int":null,"d_decimal":null,"d_float":null,"d_text":null,"m_int":null,"m_narrow":null,"m_text":null,"b_int":null,"b_text":null,"i_bool":true,"t0":null,"t3":null,"t6":null,"dt":null,"tm":null,"tm3":null,"midnight":null,"z":null}
-- {"id":6,"d_int":null,"d_decimal":null,"d_float":null,"d_text":null,"m_int":null,"m_narrow":null,"m_text":null,"b_int":null,"b_text":null,"i_bool":true,"t0":null,"t3":null,"t6":null,"dt":null,"tm":null,"tm3":null,"midnight":null,"z":null}
-- {"id":7,"d_int":null,"d_decimal":null,"d_float":null,"d_text":null,"m_int":null,"m_narrow":null,"m_text":null,"b_int":null,"b_text":null,"i_bool":true,"t0":null,"t3":null,"t6":null,"dt":null,"tm":null,"tm3":null,"midnight":null,"z":null}
-- {"id":8,"d_int":null,"d_decimal":null,"d_float":null,"d_text":null,"m_int":null,"m_narrow":null,"m_text":null,"b_int":null,"b_text":null,"i_bool":true,"t0":null,"t3":null,"t6":null,"dt":null,"tm":null,"tm3":null,"midnight":null,"z":null}
