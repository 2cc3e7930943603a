-- Every type is read and written as Flink spells it, also where the input is spelled loosely.
CREATE TABLE input (
  id INT, b BOOLEAN, t TINYINT, s SMALLINT, l BIGINT, f FLOAT, d DOUBLE, n DECIMAL(12, 4), v STRING, y BYTES,
  dt DATE, tm TIME, t0 TIMESTAMP(0), t3 TIMESTAMP(3), t6 TIMESTAMP(6), t9 TIMESTAMP(9), z TIMESTAMP_LTZ(3)
) WITH ('topic' = 'input');

CREATE TABLE copied (
  id INT, b BOOLEAN, t TINYINT, s SMALLINT, l BIGINT, f FLOAT, d DOUBLE, n DECIMAL(12, 4), v STRING, y BYTES,
  dt DATE, tm TIME, t0 TIMESTAMP(0), t3 TIMESTAMP(3), t6 TIMESTAMP(6), t9 TIMESTAMP(9), z TIMESTAMP_LTZ(3)
) WITH ('topic' = 'copied');

CREATE TABLE optioned (id INT, n DECIMAL(12, 4), t3 TIMESTAMP(3), z TIMESTAMP_LTZ(3), tm TIME(3))
WITH ('topic' = 'optioned', 'json.timestamp-format.standard' = 'ISO-8601',
      'json.encode.decimal-as-plain-number' = 'true', 'json.encode.ignore-null-fields' = 'true');

CREATE TABLE keyed (v STRING, id INT) WITH ('topic' = 'keyed', 'key.format' = 'json', 'key.fields' = 'v');

INSERT INTO copied SELECT * FROM input;
INSERT INTO optioned SELECT id, n, t3, z, t3 FROM input;
INSERT INTO keyed SELECT v, id FROM input;

-- input input
-- {"id":1,"b":true,"t":-128,"s":32767,"l":-9223372036854775808,"f":1.1,"d":1e7,"n":100,"v":"a\"\\\n\t\u0001/é€😀","y":"AAH/","dt":"2024-02-29","tm":"09:30:15","t0":"2024-02-29 09:30:00","t3":"2024-02-29 09:30:00.120","t6":"1969-12-31 23:59:59.000001","t9":"2024-02-29 09:30:00.123456789","z":"2024-02-29 09:30:00.5Z"}
-- {"id":"2","b":"TRUE","t":"7","s":" 8 ","l":9.0,"f":"0.0001","d":"NaN","n":"-0.00005","v":12.50,"dt":"0001-01-01","t3":"9999-12-31 23:59:59.999","unknown":{"a":[1,2,{"b":null}]}}
-- {"id":3,"b":false,"f":16777216,"d":-0.0,"n":0,"v":{"a": [1, 2.50, "x y"], "b": null},"y":"","t3":"2024-01-01 00:00:00"}
-- {"id":4,"f":3.4e38,"d":0.001,"n":12345678.12345,"v":"","l":null}
-- [{"id":5,"d":123456789.125,"n":0.5,"v":true},{"id":6,"d":"-Infinity","n":1200,"f":1e-3,"v":"\u007f\u00a0"}]
-- {}

-- expect copied
-- {"id":1,"b":true,"t":-128,"s":32767,"l":-9223372036854775808,"f":1.1,"d":1.0E7,"n":1E+2,"v":"a\"\\\n\t\u0001/é€\uD83D\uDE00","y":"AAH/","dt":"2024-02-29","tm":"09:30:15","t0":"2024-02-29 09:30:00","t3":"2024-02-29 09:30:00.12","t6":"1969-12-31 23:59:59.000001","t9":"2024-02-29 09:30:00.123456789","z":"2024-02-29 09:30:00.5Z"}
-- {"id":2,"b":true,"t":7,"s":8,"l":9,"f":1.0E-4,"d":"NaN","n":-0.0001,"v":"12.50","y":null,"dt":"0001-01-01","tm":null,"t0":null,"t3":"9999-12-31 23:59:59.999","t6":null,"t9":null,"z":null}
-- {"id":3,"b":false,"t":null,"s":null,"l":null,"f":1.6777216E7,"d":-0.0,"n":0,"v":"{\"a\":[1,2.5,\"x y\"],\"b\":null}","y":"","dt":null,"tm":null,"t0":null,"t3":"2024-01-01 00:00:00","t6":null,"t9":null,"z":null}
-- {"id":4,"b":null,"t":null,"s":null,"l":null,"f":3.4E38,"d":0.001,"n":12345678.1235,"v":"","y":null,"dt":null,"tm":null,"t0":null,"t3":null,"t6":null,"t9":null,"z":null}
-- {"id":5,"b":null,"t":null,"s":null,"l":null,"f":null,"d":1.23456789125E8,"n":0.5,"v":"true","y":null,"dt":null,"tm":null,"t0":null,"t3":null,"t6":null,"t9":null,"z":null}
-- {"id":6,"b":null,"t":null,"s":null,"l":null,"f":0.001,"d":"-Infinity","n":1.2E+3,"v":" ","y":null,"dt":null,"tm":null,"t0":null,"t3":null,"t6":null,"t9":null,"z":null}
-- {"id":null,"b":null,"t":null,"s":null,"l":null,"f":null,"d":null,"n":null,"v":null,"y":null,"dt":null,"tm":null,"t0":null,"t3":null,"t6":null,"t9":null,"z":null}

-- expect keyed
-- 0 {"v":"12.50"} => {"v":"12.50","id":2}
-- 0 {"v":"a\"\\\n\t\u0001/é€\uD83D\uDE00"} => {"v":"a\"\\\n\t\u0001/é€\uD83D\uDE00","id":1}
-- 0 {"v":"true"} => {"v":"true","id":5}
-- 1 {"v":" "} => {"v":" ","id":6}
-- 1 {"v":null} => {"v":null,"id":null}
-- 2 {"v":""} => {"v":"","id":4}
-- 2 {"v":"{\"a\":[1,2.5,\"x y\"],\"b\":null}"} => {"v":"{\"a\":[1,2.5,\"x y\"],\"b\":null}","id":3}

-- expect optioned
-- {"id":1,"n":100.0000,"t3":"2024-02-29T09:30:00.12","z":"2024-02-29T09:30:00.5Z","tm":"09:30:00"}
-- {"id":2,"n":-0.0001,"t3":"9999-12-31T23:59:59.999","tm":"23:59:59"}
-- {"id":3,"n":0.0000,"t3":"2024-01-01T00:00:00","tm":"00:00:00"}
-- {"id":4,"n":12345678.1235}
-- {"id":5,"n":0.5000}
-- {"id":6,"n":1200.0000}
-- {}
