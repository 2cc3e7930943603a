SET 'pipeline.name' = 'demo';

CREATE TABLE bids (
  item STRING, price BIGINT, ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '0.2' SECOND
) WITH ('connector' = 'kafka', 'topic' = 'bids', 'format' = 'json',
        'properties.bootstrap.servers' = '${BROKER}');

CREATE TABLE totals (window_end TIMESTAMP(3), item STRING, bids BIGINT, highest BIGINT, total BIGINT)
WITH ('connector' = 'kafka', 'topic' = 'totals', 'format' = 'json',
      'properties.bootstrap.servers' = '${BROKER}');

INSERT INTO totals
SELECT window_end, item, COUNT(*), MAX(price), SUM(price)
FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '2' SECOND))
GROUP BY item, window_start, window_end;
