CREATE TABLE input (id INT, ts TIMESTAMP(3), other TIMESTAMP(3), ms BIGINT, v STRING, dt DATE) WITH ('topic' = 'input');

CREATE TABLE fields (id INT, y BIGINT, q BIGINT, mo BIGINT, w BIGINT, doy BIGINT, d BIGINT, dow BIGINT, h BIGINT, mi BIGINT, s BIGINT,
  milli BIGINT, epoch BIGINT, date_dow BIGINT, isodow BIGINT) WITH ('topic' = 'fields');
CREATE TABLE moved (id INT, earlier TIMESTAMP(3), month_on TIMESTAMP(3), mixed TIMESTAMP(3), added TIMESTAMP(3), next_day DATE,
  year_back DATE, seconds INT, days INT, months INT, low TIMESTAMP(3), high TIMESTAMP(3), month_start TIMESTAMP(3),
  week_start TIMESTAMP(3), before_noon BOOLEAN) WITH ('topic' = 'moved');
CREATE TABLE converted (id INT, from_ms TIMESTAMP_LTZ(3), from_s TIMESTAMP_LTZ(3), unix_text STRING, unix_day STRING, parsed TIMESTAMP(3),
  patterned TIMESTAMP(3), parsed_day DATE, seconds BIGINT, formatted STRING, worded STRING) WITH ('topic' = 'converted');

INSERT INTO fields
SELECT id, YEAR(ts), QUARTER(ts), EXTRACT(MONTH FROM ts), WEEK(ts), DAYOFYEAR(ts), DAYOFMONTH(ts), DAYOFWEEK(ts), HOUR(ts), MINUTE(ts),
  SECOND(ts), EXTRACT(MILLISECOND FROM ts), EXTRACT(EPOCH FROM ts), EXTRACT(DOW FROM dt), EXTRACT(ISODOW FROM dt)
FROM input;
INSERT INTO moved
SELECT id, ts - INTERVAL '0.5' SECOND, ts + INTERVAL '1' MONTH, ts + INTERVAL '1 02:30' DAY TO MINUTE, TIMESTAMPADD(HOUR, id, ts),
  dt + INTERVAL '1' DAY, dt - INTERVAL '1' YEAR, TIMESTAMPDIFF(SECOND, ts, other), TIMESTAMPDIFF(DAY, ts, other), TIMESTAMPDIFF(MONTH, ts, other),
  FLOOR(ts TO HOUR), CEIL(ts TO MINUTE), FLOOR(ts TO MONTH), FLOOR(ts TO WEEK), ts < TIMESTAMP '2024-01-31 12:00:00'
FROM input;
INSERT INTO converted
SELECT id, TO_TIMESTAMP_LTZ(ms, 3), TO_TIMESTAMP_LTZ(ms / 1000, 0), FROM_UNIXTIME(ms / 1000), FROM_UNIXTIME(ms / 1000, 'yyyyMMdd'),
  TO_TIMESTAMP(v), TO_TIMESTAMP(DATE_FORMAT(ts, 'dd/MM/yyyy HH'), 'dd/MM/yyyy HH'), TO_DATE(CAST(dt AS STRING)),
  UNIX_TIMESTAMP(DATE_FORMAT(ts, 'yyyy-MM-dd HH:mm:ss')), DATE_FORMAT(ts, 'yyyy-MM-dd''T''HH:mm:ss.SSS'), DATE_FORMAT(ts, 'EEE d MMM yy, h:mm a')
FROM input;

-- input input
-- {"id":1,"ts":"2024-01-31 09:30:15.250","other":"2024-02-29 09:30:15.250","ms":1706693415250,"v":"2024-01-31 09:30:15.25","dt":"2024-02-29"}
-- {"id":2,"ts":"2021-01-03 23:00:00","other":"2020-11-04 22:59:59.500","ms":-1000,"v":"soon","dt":"2021-01-03"}
-- {"id":3,"ts":"1999-12-31 23:59:59.999","other":"2001-03-30 00:00:00","ms":86400000,"v":"1999-12-31 23:59:59","dt":"1969-12-31"}
-- {"id":4}

-- expect converted
-- expect fields
-- expect moved
