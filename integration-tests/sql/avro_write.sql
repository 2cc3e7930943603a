CREATE TABLE input (
  id INT, b BOOLEAN, t TINYINT, l BIGINT, f FLOAT, d DOUBLE, n DECIMAL(20, 4), v STRING, y BYTES, dt DATE, tm TIME,
  ts TIMESTAMP(3), r ROW<a INT, b ARRAY<STRING>>, m MAP<STRING, BIGINT>, z TIMESTAMP_LTZ(3)
) WITH ('topic' = 'input');

CREATE TABLE everything (
  id INT NOT NULL, b BOOLEAN, t TINYINT, l BIGINT, f FLOAT, d DOUBLE, n DECIMAL(20, 4), v STRING, y BYTES, dt DATE,
  tm TIME, ts TIMESTAMP(3), r ROW<a INT, b ARRAY<STRING>>, m MAP<STRING, BIGINT>
) WITH ('topic' = 'everything', 'format' = 'avro');

CREATE TABLE counts (id INT, n BIGINT, z TIMESTAMP_LTZ(3), PRIMARY KEY (id) NOT ENFORCED)
WITH ('topic' = 'counts', 'connector' = 'upsert-kafka', 'key.format' = 'avro', 'value.format' = 'avro',
      'value.fields-include' = 'EXCEPT_KEY', 'value.avro.timestamp_mapping.legacy' = 'false');

INSERT INTO everything SELECT id, b, t, l, f, d, n, v, y, dt, tm, ts, r, m FROM input;
INSERT INTO counts SELECT id, COUNT(*), MAX(z) FROM input GROUP BY id;

-- input input
-- {"id":1,"b":true,"t":-128,"l":-9223372036854775808,"f":1.1,"d":1e7,"n":-0.0128,"v":"é😀","y":"AAH/","dt":"2024-02-29","tm":"09:30:15","ts":"1969-02-28 09:30:00.120","r":{"a":1,"b":["x",null]},"m":{"k":64},"z":"2024-02-29 09:30:00.5Z"}
-- {"id":2}
-- {"id":1,"n":0.0128,"r":{"b":[]},"m":{}}
-- {"id":-300,"n":1234567890123456.789,"v":""}

-- expect counts
-- expect everything
