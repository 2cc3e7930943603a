CREATE TABLE orders (
  id INT, buyer ROW<name STRING, address ROW<city STRING, zip INT>>, tags ARRAY<STRING>,
  lines ARRAY<ROW<sku STRING, price DECIMAL(6, 2)>>, extras MAP<STRING, ARRAY<INT>>
) WITH ('topic' = 'orders');

CREATE TABLE copied (
  id INT, buyer ROW<who STRING, address ROW<city STRING, zip BIGINT>>, tags ARRAY<STRING>,
  lines ARRAY<ROW<sku STRING, price DECIMAL(6, 2)>>, extras MAP<STRING, ARRAY<INT>>
) WITH ('topic' = 'copied');

CREATE TABLE picked (id INT, city STRING, zip INT, tag STRING, tags INT, price DECIMAL(6, 2), extra INT,
  pair ROW<a INT, b STRING>, list ARRAY<BIGINT>) WITH ('topic' = 'picked');

INSERT INTO copied SELECT * FROM orders;
INSERT INTO picked
SELECT id, buyer.address.city, o.buyer.address.zip, tags[2], CARDINALITY(tags), lines[1].price, extras['a'][1],
  ROW(id, 'x'), ARRAY[id, 5000000000]
FROM orders o;

-- input orders
-- {"id":1,"buyer":{"name":"n","address":{"zip":7,"city":"Oslo"}},"tags":["a",null,"c"],"lines":[{"sku":"s","price":1.5},null],"extras":{"a":[4,5]}}
-- {"id":2,"buyer":{"address":null},"tags":[],"lines":[],"extras":{}}
-- {"id":3}
-- {"id":4,"tags":["x","y"],"lines":[{}],"extras":{"b":null}}

-- expect copied
-- {"id":1,"buyer":{"who":"n","address":{"city":"Oslo","zip":7}},"tags":["a",null,"c"],"lines":[{"sku":"s","price":1.5},null],"extras":{"a":[4,5]}}
-- {"id":2,"buyer":{"who":null,"address":null},"tags":[],"lines":[],"extras":{}}
-- {"id":3,"buyer":null,"tags":null,"lines":null,"extras":null}
-- {"id":4,"buyer":null,"tags":["x","y"],"lines":[{"sku":null,"price":null}],"extras":{"b":null}}

-- expect picked
-- {"id":1,"city":"Oslo","zip":7,"tag":null,"tags":3,"price":1.5,"extra":4,"pair":{"a":1,"b":"x"},"list":[1,5000000000]}
-- {"id":2,"city":null,"zip":null,"tag":null,"tags":0,"price":null,"extra":null,"pair":{"a":2,"b":"x"},"list":[2,5000000000]}
-- {"id":3,"city":null,"zip":null,"tag":null,"tags":null,"price":null,"extra":null,"pair":{"a":3,"b":"x"},"list":[3,5000000000]}
-- {"id":4,"city":null,"zip":null,"tag":"y","tags":2,"price":null,"extra":null,"pair":{"a":4,"b":"x"},"list":[4,5000000000]}
