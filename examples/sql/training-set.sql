-- A training set in streaming mode: each flight's delay, with what was known of its airport at its time.
-- The paths are relative to the working directory.

SET 'parallelism.default' = '3';

CREATE CATALOG lake
WITH ('type' = 'lance', 'warehouse' = 'target/training');
USE CATALOG lake;
DROP TABLE IF EXISTS flights;
DROP TABLE IF EXISTS airport_hours;
DROP TABLE IF EXISTS training_set;

CREATE TEMPORARY TABLE csv (
  `date` STRING, delay STRING, distance STRING, origin STRING, destination STRING
) WITH (
  'connector' = 'filesystem',
  'path' = 'examples/data/flights-2001-01-01-to-02.csv',
  'format' = 'csv'
);

-- The labels.
CREATE TABLE flights (
  departure TIMESTAMP(3), origin STRING, destination STRING, delay INT,
  WATERMARK FOR departure AS departure
);

INSERT INTO flights
SELECT CAST(`date` AS TIMESTAMP(3)), origin, destination, CAST(delay AS INT)
FROM csv
WHERE `date` <> 'date';  -- the header

-- The features. Each of the three writers has some of the airports, so their files overlap in time.
CREATE TABLE airport_hours (
  origin STRING, known_at TIMESTAMP(3), departures BIGINT, mean_delay DOUBLE
);

-- An hour's figures are known at its end. With window_start, a flight would see its own delay.
INSERT INTO airport_hours
SELECT origin, window_end, COUNT(*), AVG(CAST(delay AS DOUBLE))
FROM TABLE(TUMBLE(TABLE flights, DESCRIPTOR(departure), INTERVAL '1' HOUR))
GROUP BY origin, window_start, window_end;

CALL sys.create_tag('airport_hours', 'v1');

-- The declared key makes the log a versioned table. It is only for reading.
CREATE TEMPORARY TABLE airport_versions (
  origin STRING, known_at TIMESTAMP(3), departures BIGINT, mean_delay DOUBLE,
  WATERMARK FOR known_at AS known_at,
  PRIMARY KEY (origin) NOT ENFORCED
) WITH ('connector' = 'lance', 'path' = 'target/training/airport_hours.lance', 'scan.tag' = 'v1');

CREATE TABLE training_set (
  departure TIMESTAMP(3), origin STRING, destination STRING, delay INT,
  known_at TIMESTAMP(3), departures BIGINT, mean_delay DOUBLE
);

INSERT INTO training_set
SELECT f.departure, f.origin, f.destination, f.delay, CAST(a.known_at AS TIMESTAMP(3)), a.departures, a.mean_delay
FROM flights AS f
LEFT JOIN airport_versions FOR SYSTEM_TIME AS OF f.departure AS a ON f.origin = a.origin;

CALL sys.create_tag('training_set', 'v1');
