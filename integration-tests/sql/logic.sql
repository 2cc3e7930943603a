CREATE TABLE input (id INT, a INT, b INT, p BOOLEAN, v STRING, ts TIMESTAMP(3)) WITH ('topic' = 'input');

CREATE TABLE tests (id INT, conjunction BOOLEAN, disjunction BOOLEAN, guarded BOOLEAN, listed BOOLEAN, unlisted BOOLEAN,
  among BOOLEAN, ranged BOOLEAN, differs BOOLEAN, not_true BOOLEAN, missing BOOLEAN, later BOOLEAN, mixed BOOLEAN) WITH ('topic' = 'tests');
CREATE TABLE choices (id INT, searched STRING, simple STRING, ratio INT, first_known BIGINT, unless INT, otherwise STRING, chosen INT,
  most INT, fewest STRING) WITH ('topic' = 'choices');
CREATE TABLE kept (id INT, note STRING, same INT) WITH ('topic' = 'kept');

INSERT INTO tests
SELECT id, p AND a > 1, NOT p OR a > 1, b <> 0 AND a / b > 1, v IN ('x', 'yy'), a NOT IN (1, 2), a IN (b, 6), a NOT BETWEEN 2 AND 5,
  a IS DISTINCT FROM b, p IS NOT TRUE, v IS NULL, ts >= '2024-01-01 00:00:01', a < 1.5
FROM input;
INSERT INTO choices
SELECT id, CASE WHEN a > 4 THEN 'large' WHEN a > 0 THEN 'some' END, CASE v WHEN 'x' THEN 'ex' ELSE 'other' END,
  CASE WHEN b = 0 THEN -1 ELSE a / b END, COALESCE(a, b, 5000000000), NULLIF(a, b), IFNULL(v, 'none'), IF(p, a, b), GREATEST(a, b, 3),
  LEAST(v, 'y')
FROM input;
INSERT INTO kept (same, id) WITH wide AS (SELECT id, a + b AS c FROM input WHERE p OR b = 0) SELECT w.c, w.id FROM wide w WHERE c > 1;

-- input input
-- {"id":1,"a":6,"b":2,"p":true,"v":"x","ts":"2024-01-01 00:00:01"}
-- {"id":2,"a":1,"b":0,"p":false,"v":"yy","ts":"2024-01-01 00:00:00.999"}
-- {"id":3,"a":2,"b":2,"v":"z"}
-- {"id":4,"b":1,"p":true}
-- {"id":5,"a":3,"b":0}
-- {"id":6}

-- expect choices
-- {"id":1,"searched":"large","simple":"ex","ratio":3,"first_known":6,"unless":6,"otherwise":"x","chosen":6,"most":6,"fewest":"x"}
-- {"id":2,"searched":"some","simple":"other","ratio":-1,"first_known":1,"unless":1,"otherwise":"yy","chosen":0,"most":3,"fewest":"y"}
-- {"id":3,"searched":"some","simple":"other","ratio":1,"first_known":2,"unless":null,"otherwise":"z","chosen":2,"most":3,"fewest":"y"}
-- {"id":4,"searched":null,"simple":"other","ratio":null,"first_known":1,"unless":null,"otherwise":"none","chosen":null,"most":null,"fewest":null}
-- {"id":5,"searched":"some","simple":"other","ratio":-1,"first_known":3,"unless":3,"otherwise":"none","chosen":0,"most":3,"fewest":null}
-- {"id":6,"searched":null,"simple":"other","ratio":null,"first_known":5000000000,"unless":null,"otherwise":"none","chosen":null,"most":null,"fewest":null}

-- expect kept
-- {"id":1,"note":null,"same":8}
-- {"id":5,"note":null,"same":3}

-- expect tests
-- {"id":1,"conjunction":true,"disjunction":true,"guarded":true,"listed":true,"unlisted":true,"among":true,"ranged":true,"differs":true,"not_true":false,"missing":false,"later":true,"mixed":false}
-- {"id":2,"conjunction":false,"disjunction":true,"guarded":false,"listed":true,"unlisted":false,"among":false,"ranged":true,"differs":true,"not_true":true,"missing":false,"later":false,"mixed":true}
-- {"id":3,"conjunction":null,"disjunction":true,"guarded":false,"listed":false,"unlisted":false,"among":true,"ranged":false,"differs":false,"not_true":true,"missing":false,"later":null,"mixed":false}
-- {"id":4,"conjunction":null,"disjunction":null,"guarded":null,"listed":null,"unlisted":null,"among":null,"ranged":null,"differs":true,"not_true":false,"missing":true,"later":null,"mixed":null}
-- {"id":5,"conjunction":null,"disjunction":true,"guarded":false,"listed":null,"unlisted":true,"among":false,"ranged":false,"differs":true,"not_true":true,"missing":true,"later":null,"mixed":false}
-- {"id":6,"conjunction":null,"disjunction":null,"guarded":null,"listed":null,"unlisted":null,"among":null,"ranged":null,"differs":false,"not_true":true,"missing":true,"later":null,"mixed":null}
