CREATE TABLE sales (shop STRING, item INT, n INT, price DECIMAL(8, 2), weight DOUBLE, ts TIMESTAMP(3), fresh BOOLEAN) WITH ('topic' = 'sales');

CREATE TABLE by_shop (shop STRING, sales BIGINT, counted BIGINT, n INT, mean INT, revenue STRING, mean_price STRING, cheapest DECIMAL(8, 2),
  weight DOUBLE, mean_weight DOUBLE, last_sale TIMESTAMP(3), any_fresh BOOLEAN, bigger BIGINT, PRIMARY KEY (shop) NOT ENFORCED)
WITH ('topic' = 'by_shop', 'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json');

CREATE TABLE by_parity (odd INT, first_shop STRING, last_shop STRING, n INT, PRIMARY KEY (odd) NOT ENFORCED)
WITH ('topic' = 'by_parity', 'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json', 'value.fields-include' = 'EXCEPT_KEY');

CREATE TABLE overall (id STRING, sales BIGINT, top_item INT, PRIMARY KEY (id) NOT ENFORCED)
WITH ('topic' = 'overall', 'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json');

CREATE TABLE stocked (item STRING, shop STRING, PRIMARY KEY (shop, item) NOT ENFORCED)
WITH ('topic' = 'stocked', 'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json');

INSERT INTO by_shop
SELECT COALESCE(shop, '?'), COUNT(*), COUNT(n), SUM(n), AVG(n), CAST(SUM(price) AS STRING), CAST(AVG(price) AS STRING), MIN(price), SUM(weight),
  AVG(weight), MAX(ts), MAX(fresh), COUNT(*) FILTER (WHERE n > 2)
FROM sales GROUP BY COALESCE(shop, '?');
INSERT INTO by_parity SELECT item % 2, MIN(shop), MAX(shop), SUM(n) AS n FROM sales GROUP BY item % 2 HAVING SUM(n) > -100;
INSERT INTO overall SELECT 'all', COUNT(1), MAX(item) FROM sales;
INSERT INTO stocked SELECT CAST(item AS STRING), shop FROM (SELECT DISTINCT shop, item FROM sales WHERE shop IS NOT NULL);

-- input sales
-- {"shop":"north","item":1,"n":2,"price":1.10,"weight":0.5,"ts":"2024-01-01 10:00:00","fresh":false}
-- {"shop":"south","item":2,"n":-7,"price":0.01,"weight":2}
-- {"shop":"east","item":3}
-- {"shop":"north","item":1,"n":5,"price":2.25,"weight":0.25,"ts":"2024-01-01 09:00:00","fresh":true}
-- {"item":4,"n":3}
-- {"shop":"south","item":3,"n":2,"price":0.02,"fresh":false}
-- {"shop":"north","item":2,"price":7.00,"ts":"2024-01-02 00:00:00.001"}
-- {"shop":"Ørland","item":5,"n":1}

-- expect by_parity
-- 0 {"odd":0} => {"first_shop":"north","last_shop":"south","n":-4}
-- 1 {"odd":1} => {"first_shop":"east","last_shop":"Ørland","n":10}

-- expect by_shop
-- 0 {"shop":"east"} => {"shop":"east","sales":1,"counted":0,"n":null,"mean":null,"revenue":null,"mean_price":null,"cheapest":null,"weight":null,"mean_weight":null,"last_sale":null,"any_fresh":null,"bigger":0}
-- 0 {"shop":"south"} => {"shop":"south","sales":2,"counted":2,"n":-5,"mean":-2,"revenue":"0.03","mean_price":"0.015000","cheapest":0.01,"weight":2.0,"mean_weight":2.0,"last_sale":null,"any_fresh":false,"bigger":0}
-- 1 {"shop":"north"} => {"shop":"north","sales":3,"counted":2,"n":7,"mean":3,"revenue":"10.35","mean_price":"3.450000","cheapest":1.1,"weight":0.75,"mean_weight":0.375,"last_sale":"2024-01-02 00:00:00.001","any_fresh":true,"bigger":1}
-- 2 {"shop":"?"} => {"shop":"?","sales":1,"counted":1,"n":3,"mean":3,"revenue":null,"mean_price":null,"cheapest":null,"weight":null,"mean_weight":null,"last_sale":null,"any_fresh":null,"bigger":1}
-- 2 {"shop":"Ørland"} => {"shop":"Ørland","sales":1,"counted":1,"n":1,"mean":1,"revenue":null,"mean_price":null,"cheapest":null,"weight":null,"mean_weight":null,"last_sale":null,"any_fresh":null,"bigger":0}

-- expect overall
-- 1 {"id":"all"} => {"id":"all","sales":8,"top_item":5}

-- expect stocked
-- 0 {"shop":"north","item":"2"} => {"item":"2","shop":"north"}
-- 0 {"shop":"south","item":"3"} => {"item":"3","shop":"south"}
-- 1 {"shop":"north","item":"1"} => {"item":"1","shop":"north"}
-- 1 {"shop":"Ørland","item":"5"} => {"item":"5","shop":"Ørland"}
-- 2 {"shop":"east","item":"3"} => {"item":"3","shop":"east"}
-- 2 {"shop":"south","item":"2"} => {"item":"2","shop":"south"}
