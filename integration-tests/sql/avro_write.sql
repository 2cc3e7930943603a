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
-- 1 0xd704 => 0x020200
-- 2 0x02 => 0x020402e88e98c3be63
-- 2 0x04 => 0x020200

-- expect everything
-- 0x020000000000020400800000000000020002000200
-- 0x02020102ff0102ffffffffffffffffff0102cdcc8c3f0200000000d0126341020280020cc3a9f09f988002060001ff028cb50202b0d1d020028fe7b3afc501020202020402027800000202026b02800100
-- 0x0400000000000000000000000000
-- 0xd7040000000000021200ab54a98ceb1f0ad20200000000000000
