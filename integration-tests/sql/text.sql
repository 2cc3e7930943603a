CREATE TABLE input (id INT, v STRING, n INT) WITH ('topic' = 'input');

CREATE TABLE parts (id INT, sub STRING, sub_for STRING, sub_n STRING, l STRING, r STRING, trimmed STRING, lead_x STRING, rt STRING,
  piece STRING, len INT, pos INT, located INT, found INT, code INT) WITH ('topic' = 'parts');
CREATE TABLE built (id INT, up STRING, low STRING, caps STRING, joined STRING, piped STRING, separated STRING, replaced STRING,
  repeated STRING, reversed STRING, lp STRING, rp STRING, letter STRING, digest STRING, sha STRING, encoded STRING) WITH ('topic' = 'built');
CREATE TABLE patterns (id INT, alike BOOLEAN, escaped BOOLEAN, unlike BOOLEAN, matches BOOLEAN, whole STRING, part STRING, swapped STRING,
  dollar STRING, starts BOOLEAN, ends BOOLEAN) WITH ('topic' = 'patterns');

INSERT INTO parts
SELECT id, SUBSTRING(v FROM n), SUBSTRING(v FROM 2 FOR 3), SUBSTR(v, n, 2), LEFT(v, n), RIGHT(v, n), TRIM(v), TRIM(LEADING 'x' FROM v),
  RTRIM(v), SPLIT_INDEX(v, '/', 1), CHAR_LENGTH(v), POSITION('b' IN v), LOCATE('b', v, 4), INSTR(v, '/'), ASCII(v)
FROM input;
INSERT INTO built
SELECT id, UPPER(v), LOWER(v), INITCAP(v), CONCAT(v, '-', v), v || '!', CONCAT_WS('-', v, CAST(NULL AS STRING), 'z'), REPLACE(v, 'b', '..'),
  REPEAT(v, 2), REVERSE(v), LPAD(v, n, '12'), RPAD(v, 6, '.'), CHR(96 + n), MD5(v), LEFT(SHA256(v), 8), TO_BASE64(v)
FROM input;
INSERT INTO patterns
SELECT id, v LIKE '%b_c%', v LIKE '%!%%' ESCAPE '!', v NOT LIKE 'x%', REGEXP(v, '\d+'), REGEXP_EXTRACT(v, '\w+/\w*'),
  REGEXP_EXTRACT(v, '(\w)/(\w)', 2), REGEXP_REPLACE(v, '[ab]+', '<>'), REGEXP_REPLACE(v, '(b)', '[$1]'), STARTSWITH(v, 'x'), ENDSWITH(v, ' ')
FROM input;

-- input input
-- {"id":1,"v":"ab/cb/ef","n":3}
-- {"id":2,"v":"  xx Bob's 50% ","n":-2}
-- {"id":3,"v":"xxé//ßb","n":12}
-- {"id":4,"v":"","n":0}
-- {"id":5,"v":"abc","n":-9}
-- {"id":6}

-- expect built
-- expect parts
-- expect patterns
