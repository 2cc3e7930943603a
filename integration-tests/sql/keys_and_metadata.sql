CREATE TABLE keyed (
  k_id INT, id STRING, written TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', `partition` BIGINT METADATA VIRTUAL,
  `offset` BIGINT METADATA VIRTUAL, next_offset AS `offset` + 1
) WITH ('topic' = 'keyed', 'key.format' = 'json', 'key.fields' = 'k_id', 'key.fields-prefix' = 'k_', 'value.fields-include' = 'EXCEPT_KEY');
CREATE TABLE lenient (id STRING, n INT) WITH ('topic' = 'lenient', 'json.ignore-parse-errors' = 'true');

CREATE TABLE seen (k INT, id STRING, written TIMESTAMP_LTZ(3), p BIGINT, next_offset BIGINT) WITH ('topic' = 'seen');
CREATE TABLE together (id STRING, n BIGINT) WITH ('topic' = 'together', 'key.format' = 'json', 'key.fields' = 'n;id');

INSERT INTO seen SELECT k_id, id, written, `partition`, next_offset FROM keyed;
INSERT INTO together SELECT id, n FROM lenient UNION ALL SELECT id, `offset` FROM keyed;

-- input keyed
-- {"id":1} => {"id":"one"}
-- {"id":2} => {"id":"two"}
-- {} => {"id":"empty key"}

-- input lenient
-- {"id":"a","n":1}
-- {"id":"b","n":"many"}

-- expect seen
-- {"k":1,"id":"one","written":"2023-11-14 22:13:20Z","p":0,"next_offset":1}
-- {"k":2,"id":"two","written":"2023-11-14 22:13:20.001Z","p":1,"next_offset":1}
-- {"k":null,"id":"empty key","written":"2023-11-14 22:13:20.002Z","p":0,"next_offset":2}

-- expect together
-- 0 {"n":1,"id":"a"} => {"id":"a","n":1}
-- 1 {"n":1,"id":"empty key"} => {"id":"empty key","n":1}
-- 2 {"n":0,"id":"one"} => {"id":"one","n":0}
-- 2 {"n":0,"id":"two"} => {"id":"two","n":0}
-- 2 {"n":null,"id":"b"} => {"id":"b","n":null}
