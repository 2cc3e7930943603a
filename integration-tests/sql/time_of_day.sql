CREATE TABLE input (id INT, whole TIME, fine TIME(3)) WITH ('topic' = 'input');
CREATE TABLE as_json (id INT, whole TIME, fine TIME(3), whole_text STRING, fine_text STRING, later TIME(3), h BIGINT) WITH ('topic' = 'as_json');
CREATE TABLE as_avro (id INT, whole TIME, fine TIME(3), parsed TIME(3)) WITH ('topic' = 'as_avro', 'format' = 'avro');

INSERT INTO as_json SELECT id, whole, fine, CAST(whole AS STRING), CAST(fine AS STRING), fine + INTERVAL '15' HOUR, HOUR(fine) FROM input;
INSERT INTO as_avro SELECT id, whole, fine, CAST(CONCAT('00:00:0', CAST(id AS STRING), '.5') AS TIME(3)) FROM input;

-- input input
-- {"id":1,"whole":"09:30:15.25","fine":"09:30:15.25"}
-- {"id":2,"whole":"00:00:00","fine":"23:59:59"}

-- expect as_avro
-- 0x020202b0d1d02002b0d1d02002d00f
-- 0x0204020002b0e0b25202a01f

-- expect as_json
-- {"id":1,"whole":"09:30:15","fine":"09:30:15","whole_text":"09:30:15","fine_text":"09:30:15","later":"00:30:15","h":9}
-- {"id":2,"whole":"00:00:00","fine":"23:59:59","whole_text":"00:00:00","fine_text":"23:59:59","later":"14:59:59","h":23}
