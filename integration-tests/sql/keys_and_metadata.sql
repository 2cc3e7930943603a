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
-- {"id":"no key"}
-- {} => {"id":"empty key"}

-- input lenient
-- {"id":"a","n":1}
-- {"id":"b","n":"many"}

-- expect seen
-- expect together
