CREATE TABLE input (id INT, ts TIMESTAMP(3), other TIMESTAMP(3), ms BIGINT, v STRING, dt DATE) WITH ('topic' = 'input');

CREATE TABLE fields (id INT, y BIGINT, q BIGINT, mo BIGINT, w BIGINT, doy BIGINT, d BIGINT, dow BIGINT, h BIGINT, mi BIGINT, s BIGINT,
  milli BIGINT, epoch BIGINT, date_dow BIGINT, isodow BIGINT) WITH ('topic' = 'fields');
CREATE TABLE moved (id INT, earlier TIMESTAMP(3), month_on TIMESTAMP(3), mixed TIMESTAMP(3), added TIMESTAMP(3), next_day DATE,
  year_back DATE, n_seconds INT, n_days INT, n_months INT, low TIMESTAMP(3), high TIMESTAMP(3), month_start TIMESTAMP(3),
  week_start TIMESTAMP(3), before_noon BOOLEAN) WITH ('topic' = 'moved');
CREATE TABLE converted (id INT, from_ms TIMESTAMP_LTZ(3), from_s TIMESTAMP_LTZ(3), unix_text STRING, unix_day STRING, parsed TIMESTAMP(3),
  patterned TIMESTAMP(3), parsed_day DATE, n_seconds BIGINT, formatted STRING, worded STRING) WITH ('topic' = 'converted');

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
-- {"id":1,"from_ms":"2024-01-31 09:30:15.25Z","from_s":"2024-01-31 09:30:15Z","unix_text":"2024-01-31 09:30:15","unix_day":"20240131","parsed":"2024-01-31 09:30:15.25","patterned":"2024-01-31 09:00:00","parsed_day":"2024-02-29","n_seconds":1706693415,"formatted":"2024-01-31T09:30:15.250","worded":"Wed 31 Jan 24, 9:30 AM"}
-- {"id":2,"from_ms":"1969-12-31 23:59:59Z","from_s":"1969-12-31 23:59:59Z","unix_text":"1969-12-31 23:59:59","unix_day":"19691231","parsed":null,"patterned":"2021-01-03 23:00:00","parsed_day":"2021-01-03","n_seconds":1609714800,"formatted":"2021-01-03T23:00:00.000","worded":"Sun 3 Jan 21, 11:00 PM"}
-- {"id":3,"from_ms":"1970-01-02 00:00:00Z","from_s":"1970-01-02 00:00:00Z","unix_text":"1970-01-02 00:00:00","unix_day":"19700102","parsed":"1999-12-31 23:59:59","patterned":"1999-12-31 23:00:00","parsed_day":"1969-12-31","n_seconds":946684799,"formatted":"1999-12-31T23:59:59.999","worded":"Fri 31 Dec 99, 11:59 PM"}
-- {"id":4,"from_ms":null,"from_s":null,"unix_text":null,"unix_day":null,"parsed":null,"patterned":null,"parsed_day":null,"n_seconds":null,"formatted":null,"worded":null}

-- expect fields
-- {"id":1,"y":2024,"q":1,"mo":1,"w":5,"doy":31,"d":31,"dow":4,"h":9,"mi":30,"s":15,"milli":250,"epoch":1706693415,"date_dow":5,"isodow":4}
-- {"id":2,"y":2021,"q":1,"mo":1,"w":53,"doy":3,"d":3,"dow":1,"h":23,"mi":0,"s":0,"milli":0,"epoch":1609714800,"date_dow":1,"isodow":7}
-- {"id":3,"y":1999,"q":4,"mo":12,"w":52,"doy":365,"d":31,"dow":6,"h":23,"mi":59,"s":59,"milli":999,"epoch":946684799,"date_dow":4,"isodow":3}
-- {"id":4,"y":null,"q":null,"mo":null,"w":null,"doy":null,"d":null,"dow":null,"h":null,"mi":null,"s":null,"milli":null,"epoch":null,"date_dow":null,"isodow":null}

-- expect moved
-- {"id":1,"earlier":"2024-01-31 09:30:14.75","month_on":"2024-02-29 09:30:15.25","mixed":"2024-02-01 12:00:15.25","added":"2024-01-31 10:30:15.25","next_day":"2024-03-01","year_back":"2023-02-28","n_seconds":2505600,"n_days":29,"n_months":1,"low":"2024-01-31 09:00:00","high":"2024-01-31 09:31:00","month_start":"2024-01-01 00:00:00","week_start":"2024-01-28 00:00:00","before_noon":true}
-- {"id":2,"earlier":"2021-01-03 22:59:59.5","month_on":"2021-02-03 23:00:00","mixed":"2021-01-05 01:30:00","added":"2021-01-04 01:00:00","next_day":"2021-01-04","year_back":"2020-01-03","n_seconds":-5184000,"n_days":-60,"n_months":-1,"low":"2021-01-03 23:00:00","high":"2021-01-03 23:00:00","month_start":"2021-01-01 00:00:00","week_start":"2021-01-03 00:00:00","before_noon":true}
-- {"id":3,"earlier":"1999-12-31 23:59:59.499","month_on":"2000-01-31 23:59:59.999","mixed":"2000-01-02 02:29:59.999","added":"2000-01-01 02:59:59.999","next_day":"1970-01-01","year_back":"1968-12-31","n_seconds":39225600,"n_days":454,"n_months":14,"low":"1999-12-31 23:00:00","high":"2000-01-01 00:00:00","month_start":"1999-12-01 00:00:00","week_start":"1999-12-26 00:00:00","before_noon":true}
-- {"id":4,"earlier":null,"month_on":null,"mixed":null,"added":null,"next_day":null,"year_back":null,"n_seconds":null,"n_days":null,"n_months":null,"low":null,"high":null,"month_start":null,"week_start":null,"before_noon":null}
