-- Updates pass through filters, further aggregates and keys that change.
CREATE TABLE words (word STRING, n INT) WITH ('topic' = 'words');
CREATE VIEW counts (word, times, total) AS SELECT word, COUNT(*), SUM(n) FROM words GROUP BY word;

CREATE TABLE rare (word STRING, times BIGINT, PRIMARY KEY (word) NOT ENFORCED)
WITH ('topic' = 'rare', 'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json');
CREATE TABLE histogram (times BIGINT, words BIGINT, total INT, mean INT, PRIMARY KEY (times) NOT ENFORCED)
WITH ('topic' = 'histogram', 'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json');
CREATE TABLE moving (word STRING, times BIGINT, PRIMARY KEY (word, times) NOT ENFORCED)
WITH ('topic' = 'moving', 'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json');
CREATE TABLE again (word STRING, doubled BIGINT, PRIMARY KEY (word) NOT ENFORCED)
WITH ('topic' = 'again', 'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json');

INSERT INTO rare SELECT word, times FROM counts WHERE times < 3;
INSERT INTO histogram SELECT times, COUNT(*), SUM(total), AVG(total) FROM counts GROUP BY times;
INSERT INTO moving SELECT word, times FROM counts;
INSERT INTO again SELECT word, SUM(times * 2) FROM (SELECT word, COUNT(*) AS times FROM words GROUP BY word) GROUP BY word;

-- input words
-- {"word":"a","n":1}
-- {"word":"a","n":2}
-- {"word":"b","n":3}
-- {"word":"c","n":4}
-- {"word":"d"}
-- {"word":"a","n":5}
-- {"word":"b","n":6}
-- {"word":"c"}
-- {"word":"d"}
-- {"word":"a","n":7}

-- expect again
-- 0 {"word":"c"} => {"word":"c","doubled":4}
-- 1 {"word":"b"} => {"word":"b","doubled":4}
-- 1 {"word":"d"} => {"word":"d","doubled":4}
-- 2 {"word":"a"} => {"word":"a","doubled":8}

-- expect histogram
-- 0 {"times":2} => {"times":2,"words":3,"total":13,"mean":6}
-- 1 {"times":4} => {"times":4,"words":1,"total":15,"mean":15}

-- expect moving
-- 0 {"word":"b","times":2} => {"word":"b","times":2}
-- 1 {"word":"c","times":2} => {"word":"c","times":2}
-- 2 {"word":"a","times":4} => {"word":"a","times":4}
-- 2 {"word":"d","times":2} => {"word":"d","times":2}

-- expect rare
-- 0 {"word":"c"} => {"word":"c","times":2}
-- 1 {"word":"b"} => {"word":"b","times":2}
-- 1 {"word":"d"} => {"word":"d","times":2}
