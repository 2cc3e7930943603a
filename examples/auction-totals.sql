SET 'pipeline.name' = 'auction-totals';

CREATE TABLE bids (
  auction BIGINT, price BIGINT, ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH ('connector' = 'kafka', 'topic' = 'bids', 'format' = 'json',
        'properties.bootstrap.servers' = '${BROKERS}', 'scan.startup.mode' = 'earliest-offset');

CREATE TABLE totals (auction BIGINT, window_end TIMESTAMP(3), bids BIGINT, total BIGINT)
WITH ('connector' = 'kafka', 'topic' = 'totals', 'format' = 'json',
      'properties.bootstrap.servers' = '${BROKERS}');

INSERT INTO totals
SELECT auction, window_end, COUNT(*), SUM(price)
FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND))
GROUP BY auction, window_start, window_end;
