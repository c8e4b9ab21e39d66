-- For each flight that leaves Honolulu on 2 January, the three most similar flights of the day before.
-- The paths are relative to the working directory.

CREATE TEMPORARY TABLE csv (
  `date` STRING, delay STRING, distance STRING, origin STRING, destination STRING
) WITH (
  'connector' = 'filesystem',
  'path' = 'examples/data/flights-2001-01-01-to-02.csv',
  'format' = 'csv'
);

-- An hour of the day, 15 minutes of delay and 250 miles each count as one step.
CREATE TEMPORARY VIEW flights AS
SELECT departure, origin, destination, delay, distance, ARRAY[
    CAST((HOUR(departure) * 60 + MINUTE(departure)) / 60e0 AS FLOAT),
    CAST(delay / 15e0 AS FLOAT),
    CAST(distance / 250e0 AS FLOAT)] AS profile
FROM (
  SELECT CAST(`date` AS TIMESTAMP(0)) AS departure, origin, destination,
    CAST(delay AS INT) AS delay, CAST(distance AS INT) AS distance
  FROM csv
  WHERE `date` <> 'date'  -- the header
);

CREATE CATALOG lake
WITH ('type' = 'lance', 'warehouse' = 'target/similar');
DROP TABLE IF EXISTS lake.`default`.earlier;
DROP TABLE IF EXISTS lake.`default`.neighbours;

CREATE TABLE lake.`default`.earlier
WITH ('fields.profile.dimension' = '3', 'search.refine-factor' = '10') AS
SELECT * FROM flights WHERE `departure` < TIMESTAMP '2001-01-02 00:00:00';

CALL lake.sys.create_index('earlier', 'profile', 'hnsw');

CREATE TABLE lake.`default`.neighbours AS
SELECT
  f.departure, f.destination, f.delay,
  s.departure AS like_departure, s.origin AS like_origin, s.destination AS like_destination,
  s.delay AS like_delay, s.score
FROM
  (SELECT * FROM flights WHERE origin = 'HNL' AND departure >= TIMESTAMP '2001-01-02 00:00:00') AS f,
  LATERAL (SELECT * FROM TABLE(
    VECTOR_SEARCH(TABLE lake.`default`.earlier, DESCRIPTOR(profile), f.profile, 3)
  )) AS s;

SELECT * FROM lake.`default`.neighbours LIMIT 6;
