-- How well does one day's mean delay, by airport and hour, forecast the next day's?
-- The paths are relative to the working directory.

SET 'execution.runtime-mode' = 'batch';

CREATE TABLE flights (
  `date` STRING, delay STRING, distance STRING, origin STRING, destination STRING
) WITH (
  'connector' = 'filesystem',
  'path' = 'examples/data/flights-2001-01-01-to-02.csv',
  'format' = 'csv'
);

CREATE VIEW hourly AS
SELECT FLOOR(CAST(`date` AS TIMESTAMP(0)) TO HOUR) AS `time`, origin, AVG(CAST(delay AS DOUBLE)) AS delay
FROM flights
WHERE `date` <> 'date'  -- the header
GROUP BY FLOOR(CAST(`date` AS TIMESTAMP(0)) TO HOUR), origin;

CREATE TABLE forecast (
  `time` TIMESTAMP(0), origin STRING, delay DOUBLE
) WITH ('connector' = 'zarr', 'path' = 'target/delays/forecast.zarr', 'write.mode' = 'overwrite');

CREATE TABLE observed (
  `time` TIMESTAMP(0), origin STRING, delay DOUBLE
) WITH ('connector' = 'zarr', 'path' = 'target/delays/observed.zarr', 'write.mode' = 'overwrite');

INSERT INTO forecast SELECT `time` + INTERVAL '1' DAY, origin, delay FROM hourly;
INSERT INTO observed SELECT * FROM hourly;

-- From here on, the stores could be anybody's: the catalog finds their columns.
CREATE CATALOG delays
WITH ('type' = 'zarr', 'path' = 'target/delays');
USE CATALOG delays;
LOAD MODULE zarr;

SELECT
  o.origin,
  COUNT(*) AS hours,
  ROUND(rmse(f.delay, o.delay), 2) AS rmse_minutes,
  ROUND(mae(f.delay, o.delay), 2) AS mae_minutes
FROM forecast AS f JOIN observed AS o ON f.`time` = o.`time` AND f.origin = o.origin
WHERE o.origin IN ('ATL', 'DFW', 'LAX', 'ORD', 'SFO')
GROUP BY o.origin
ORDER BY o.origin;
