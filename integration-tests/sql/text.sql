CREATE TABLE input (id INT, v STRING, n INT) WITH ('topic' = 'input');

CREATE TABLE parts (id INT, sub STRING, sub_for STRING, sub_n STRING, l STRING, r STRING, trimmed STRING, lead_x STRING, rt STRING,
  piece STRING, len INT, pos INT, located INT, found INT, code INT) WITH ('topic' = 'parts');
CREATE TABLE built (id INT, up STRING, low STRING, caps STRING, joined STRING, piped STRING, separated STRING, replaced STRING,
  repeated STRING, reversed STRING, lp STRING, rp STRING, letter STRING, digest STRING, sha STRING, encoded STRING) WITH ('topic' = 'built');
CREATE TABLE patterns (id INT, alike BOOLEAN, escaped BOOLEAN, unlike BOOLEAN, matched BOOLEAN, whole STRING, part STRING, swapped STRING,
  dollar STRING, starts BOOLEAN, ends BOOLEAN) WITH ('topic' = 'patterns');

INSERT INTO parts
SELECT id, SUBSTRING(v FROM n), SUBSTRING(v FROM 2 FOR 3), SUBSTR(v, n, 2), LEFT(v, n), RIGHT(v, n), TRIM(BOTH FROM v), TRIM(LEADING 'x' FROM v),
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
-- {"id":1,"up":"AB/CB/EF","low":"ab/cb/ef","caps":"Ab/Cb/Ef","joined":"ab/cb/ef-ab/cb/ef","piped":"ab/cb/ef!","separated":"ab/cb/ef-z","replaced":"a../c../ef","repeated":"ab/cb/efab/cb/ef","reversed":"fe/bc/ba","lp":"ab/","rp":"ab/cb/","letter":"c","digest":"320922a86ac8d90f7f9c3d8c9e4d6819","sha":"c66d6bd1","encoded":"YWIvY2IvZWY="}
-- {"id":2,"up":"  XX BOB'S 50% ","low":"  xx bob's 50% ","caps":"  Xx Bob'S 50% ","joined":"  xx Bob's 50% -  xx Bob's 50% ","piped":"  xx Bob's 50% !","separated":"  xx Bob's 50% -z","replaced":"  xx Bo..'s 50% ","repeated":"  xx Bob's 50%   xx Bob's 50% ","reversed":" %05 s'boB xx  ","lp":null,"rp":"  xx B","letter":"^","digest":"714370cb31e9496f53a9ad18fdf4ae76","sha":"9984e34e","encoded":"ICB4eCBCb2IncyA1MCUg"}
-- {"id":3,"up":"XXÉ//SSB","low":"xxé//ßb","caps":"Xxé//ßB","joined":"xxé//ßb-xxé//ßb","piped":"xxé//ßb!","separated":"xxé//ßb-z","replaced":"xxé//ß..","repeated":"xxé//ßbxxé//ßb","reversed":"bß//éxx","lp":"12121xxé//ßb","rp":"xxé//ß","letter":"l","digest":"3d61ad50fb5862be6f1e1e56cea899cf","sha":"d4c8de1c","encoded":"eHjDqS8vw59i"}
-- {"id":4,"up":"","low":"","caps":"","joined":"-","piped":"!","separated":"-z","replaced":"","repeated":"","reversed":"","lp":"","rp":"......","letter":"`","digest":"d41d8cd98f00b204e9800998ecf8427e","sha":"e3b0c442","encoded":""}
-- {"id":5,"up":"ABC","low":"abc","caps":"Abc","joined":"abc-abc","piped":"abc!","separated":"abc-z","replaced":"a..c","repeated":"abcabc","reversed":"cba","lp":null,"rp":"abc...","letter":"W","digest":"900150983cd24fb0d6963f7d28e17f72","sha":"ba7816bf","encoded":"YWJj"}
-- {"id":6,"up":null,"low":null,"caps":null,"joined":null,"piped":null,"separated":"z","replaced":null,"repeated":null,"reversed":null,"lp":null,"rp":null,"letter":null,"digest":null,"sha":null,"encoded":null}

-- expect parts
-- {"id":1,"sub":"/cb/ef","sub_for":"b/c","sub_n":"/c","l":"ab/","r":"/ef","trimmed":"ab/cb/ef","lead_x":"ab/cb/ef","rt":"ab/cb/ef","piece":"cb","len":8,"pos":2,"located":5,"found":3,"code":97}
-- {"id":2,"sub":"% ","sub_for":" xx","sub_n":"% ","l":"","r":"","trimmed":"xx Bob's 50%","lead_x":"  xx Bob's 50% ","rt":"  xx Bob's 50%","piece":null,"len":15,"pos":8,"located":8,"found":0,"code":32}
-- {"id":3,"sub":"","sub_for":"xé/","sub_n":"","l":"xxé//ßb","r":"xxé//ßb","trimmed":"xxé//ßb","lead_x":"é//ßb","rt":"xxé//ßb","piece":"","len":7,"pos":7,"located":7,"found":4,"code":120}
-- {"id":4,"sub":"","sub_for":"","sub_n":"","l":"","r":"","trimmed":"","lead_x":"","rt":"","piece":null,"len":0,"pos":0,"located":0,"found":0,"code":0}
-- {"id":5,"sub":"","sub_for":"bc","sub_n":"","l":"","r":"","trimmed":"abc","lead_x":"abc","rt":"abc","piece":null,"len":3,"pos":2,"located":0,"found":0,"code":97}
-- {"id":6,"sub":null,"sub_for":null,"sub_n":null,"l":null,"r":null,"trimmed":null,"lead_x":null,"rt":null,"piece":null,"len":null,"pos":null,"located":null,"found":null,"code":null}

-- expect patterns
-- {"id":1,"alike":true,"escaped":false,"unlike":true,"matched":false,"whole":"ab/cb","part":"c","swapped":"<>/c<>/ef","dollar":"a[$1]/c[$1]/ef","starts":false,"ends":false}
-- {"id":2,"alike":false,"escaped":true,"unlike":true,"matched":true,"whole":null,"part":null,"swapped":"  xx Bo<>'s 50% ","dollar":"  xx Bo[$1]'s 50% ","starts":false,"ends":true}
-- {"id":3,"alike":false,"escaped":false,"unlike":false,"matched":false,"whole":null,"part":null,"swapped":"xxé//ß<>","dollar":"xxé//ß[$1]","starts":true,"ends":false}
-- {"id":4,"alike":false,"escaped":false,"unlike":true,"matched":false,"whole":null,"part":null,"swapped":"","dollar":"","starts":false,"ends":false}
-- {"id":5,"alike":false,"escaped":false,"unlike":true,"matched":false,"whole":null,"part":null,"swapped":"<>c","dollar":"a[$1]c","starts":false,"ends":false}
-- {"id":6,"alike":null,"escaped":null,"unlike":null,"matched":null,"whole":null,"part":null,"swapped":null,"dollar":null,"starts":null,"ends":null}
