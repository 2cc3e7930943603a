CREATE TABLE bids (auction BIGINT, price BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '4' SECOND) WITH ('topic' = 'bids');
CREATE TABLE clicks (ms BIGINT, page STRING, at_time AS TO_TIMESTAMP_LTZ(ms, 3), seen AS PROCTIME(), WATERMARK FOR at_time AS at_time)
WITH ('topic' = 'clicks');

CREATE VIEW tens AS
SELECT auction, window_start AS opened, window_end AS closed, window_time AS last_ms, COUNT(*) AS bids, SUM(price) AS total, MAX(price) AS top
FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND))
GROUP BY window_end, auction, window_time, window_start;

CREATE TABLE totals (auction BIGINT, opened TIMESTAMP(3), closed TIMESTAMP(3), last_ms TIMESTAMP(3), bids BIGINT, total BIGINT, top BIGINT)
WITH ('topic' = 'totals', 'key.format' = 'json', 'key.fields' = 'auction');
CREATE TABLE per_minute (closed TIMESTAMP(3), bids BIGINT, top BIGINT) WITH ('topic' = 'minutes');
CREATE TABLE shifted (opened TIMESTAMP(3), mean BIGINT) WITH ('topic' = 'shifted');
CREATE TABLE older_form (page STRING, opened TIMESTAMP(3), closed TIMESTAMP(3), clicks BIGINT) WITH ('topic' = 'older_form');
CREATE TABLE assigned (page STRING, opened TIMESTAMP(3), last_ms TIMESTAMP_LTZ(3)) WITH ('topic' = 'assigned');

INSERT INTO totals SELECT * FROM tens;
INSERT INTO per_minute SELECT window_end, SUM(bids), MAX(top) FROM TUMBLE(TABLE tens, DESCRIPTOR(last_ms), INTERVAL '1' MINUTE) GROUP BY window_start, window_end;
INSERT INTO shifted
SELECT window_start, AVG(price)
FROM TABLE(TUMBLE((SELECT ts, price FROM bids WHERE auction < 3), DESCRIPTOR(ts), INTERVAL '20' SECONDS, INTERVAL '-5' SECOND))
GROUP BY window_start, window_end HAVING COUNT(*) > 1;
INSERT INTO older_form
SELECT page, TUMBLE_START(at_time, INTERVAL '1' HOUR), TUMBLE_END(at_time, INTERVAL '1' HOUR), COUNT(*)
FROM clicks GROUP BY TUMBLE(at_time, INTERVAL '1' HOUR), page;
INSERT INTO assigned SELECT page, window_start, window_time FROM TABLE(TUMBLE(DATA => TABLE clicks, TIMECOL => DESCRIPTOR(at_time), SIZE => INTERVAL '1' DAY));

-- input bids
-- {"auction":1,"price":10,"ts":"2024-01-01 09:00:00"}
-- {"auction":2,"price":20,"ts":"2024-01-01 09:00:09.999"}
-- {"auction":1,"price":30,"ts":"2024-01-01 09:00:12"}
-- {"auction":1,"price":5,"ts":"2024-01-01 09:00:10"}
-- {"auction":1,"price":7,"ts":"2024-01-01 09:00:09"}
-- {"auction":2,"ts":"2024-01-01 09:00:19"}
-- {"price":1,"ts":"2024-01-01 09:00:59.999"}
-- {"auction":3,"price":2,"ts":"2024-01-01 09:01:00"}
-- {"auction":1,"price":4,"ts":"2024-01-01 09:05:00"}
-- {"auction":1,"price":9,"ts":"2024-01-01 09:05:01"}

-- input clicks
-- {"ms":-1,"page":"old"}
-- {"ms":1704099600000,"page":"home"}
-- {"ms":1704099600001,"page":"home"}
-- {"ms":1704099600002,"page":"cart"}
-- {"ms":1704099700000,"page":"home"}
-- {"ms":1704103200000,"page":"home"}

-- expect assigned
-- {"page":"cart","opened":"2024-01-01 00:00:00","last_ms":"2024-01-01 23:59:59.999Z"}
-- {"page":"home","opened":"2024-01-01 00:00:00","last_ms":"2024-01-01 23:59:59.999Z"}
-- {"page":"home","opened":"2024-01-01 00:00:00","last_ms":"2024-01-01 23:59:59.999Z"}
-- {"page":"home","opened":"2024-01-01 00:00:00","last_ms":"2024-01-01 23:59:59.999Z"}
-- {"page":"home","opened":"2024-01-01 00:00:00","last_ms":"2024-01-01 23:59:59.999Z"}
-- {"page":"old","opened":"1969-12-31 00:00:00","last_ms":"1969-12-31 23:59:59.999Z"}

-- expect minutes
-- {"closed":"2024-01-01 09:01:00","bids":7,"top":30}
-- {"closed":"2024-01-01 09:02:00","bids":1,"top":2}
-- {"closed":"2024-01-01 09:06:00","bids":2,"top":9}

-- expect older_form
-- {"page":"cart","opened":"2024-01-01 09:00:00","closed":"2024-01-01 10:00:00","clicks":1}
-- {"page":"home","opened":"2024-01-01 09:00:00","closed":"2024-01-01 10:00:00","clicks":3}
-- {"page":"home","opened":"2024-01-01 10:00:00","closed":"2024-01-01 11:00:00","clicks":1}
-- {"page":"old","opened":"1969-12-31 23:00:00","closed":"1970-01-01 00:00:00","clicks":1}

-- expect shifted
-- {"opened":"2024-01-01 08:59:55","mean":14}
-- {"opened":"2024-01-01 09:04:55","mean":6}

-- expect totals
-- 0 {"auction":1} => {"auction":1,"opened":"2024-01-01 09:00:00","closed":"2024-01-01 09:00:10","last_ms":"2024-01-01 09:00:09.999","bids":2,"total":17,"top":10}
-- 0 {"auction":1} => {"auction":1,"opened":"2024-01-01 09:00:10","closed":"2024-01-01 09:00:20","last_ms":"2024-01-01 09:00:19.999","bids":2,"total":35,"top":30}
-- 0 {"auction":1} => {"auction":1,"opened":"2024-01-01 09:05:00","closed":"2024-01-01 09:05:10","last_ms":"2024-01-01 09:05:09.999","bids":2,"total":13,"top":9}
-- 0 {"auction":3} => {"auction":3,"opened":"2024-01-01 09:01:00","closed":"2024-01-01 09:01:10","last_ms":"2024-01-01 09:01:09.999","bids":1,"total":2,"top":2}
-- 1 {"auction":2} => {"auction":2,"opened":"2024-01-01 09:00:00","closed":"2024-01-01 09:00:10","last_ms":"2024-01-01 09:00:09.999","bids":1,"total":20,"top":20}
-- 1 {"auction":2} => {"auction":2,"opened":"2024-01-01 09:00:10","closed":"2024-01-01 09:00:20","last_ms":"2024-01-01 09:00:19.999","bids":1,"total":null,"top":null}
-- 2 {"auction":null} => {"auction":null,"opened":"2024-01-01 09:00:50","closed":"2024-01-01 09:01:00","last_ms":"2024-01-01 09:00:59.999","bids":1,"total":1,"top":1}
