CREATE TABLE bids (auction BIGINT, price BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '4' SECOND) WITH ('topic' = 'bids');
CREATE TABLE clicks (ms BIGINT, page STRING, at_time AS TO_TIMESTAMP_LTZ(ms, 3), seen AS PROCTIME(), WATERMARK FOR at_time AS at_time)
WITH ('topic' = 'clicks');

CREATE VIEW tens AS
SELECT auction, window_start AS opened, window_end AS closed, window_time AS last_ms, COUNT(*) AS bids, SUM(price) AS total, MAX(price) AS top
FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND))
GROUP BY window_end, auction, window_time, window_start;

CREATE TABLE totals (auction BIGINT, opened TIMESTAMP(3), closed TIMESTAMP(3), last_ms TIMESTAMP(3), bids BIGINT, total BIGINT, top BIGINT)
WITH ('topic' = 'totals', 'key.format' = 'json', 'key.fields' = 'auction');
CREATE TABLE minutes (closed TIMESTAMP(3), bids BIGINT, top BIGINT) WITH ('topic' = 'minutes');
CREATE TABLE shifted (opened TIMESTAMP(3), mean BIGINT) WITH ('topic' = 'shifted');
CREATE TABLE older_form (page STRING, opened TIMESTAMP(3), closed TIMESTAMP(3), clicks BIGINT) WITH ('topic' = 'older_form');
CREATE TABLE assigned (page STRING, opened TIMESTAMP(3), last_ms TIMESTAMP_LTZ(3)) WITH ('topic' = 'assigned');

INSERT INTO totals SELECT * FROM tens;
INSERT INTO minutes SELECT window_end, SUM(bids), MAX(top) FROM TUMBLE(TABLE tens, DESCRIPTOR(last_ms), INTERVAL '1' MINUTE) GROUP BY window_start, window_end;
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
-- expect minutes
-- expect older_form
-- expect shifted
-- expect totals
