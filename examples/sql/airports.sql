-- The latest features of each airport: one row for each, however many flights have left it.
-- The paths are relative to the working directory.

SET 'execution.checkpointing.interval' = '200 ms';

CREATE TABLE flights (
  `date` STRING, delay STRING, distance STRING, origin STRING, destination STRING
) WITH (
  'connector' = 'filesystem',
  'path' = 'examples/data/flights-2001-01-01-to-02.csv',
  'format' = 'csv'
);

CREATE TABLE airports (
  origin         STRING PRIMARY KEY NOT ENFORCED,
  flights        BIGINT,
  mean_delay     DOUBLE,
  worst_delay    INT,
  last_departure TIMESTAMP(0)
) WITH (
  'connector' = 'lance',
  'path' = 'target/airports.lance',
  'maintenance.interval' = '1 s',
  'maintenance.compaction.enabled' = 'true',
  'maintenance.expire.older-than' = '1 h'
);

INSERT INTO airports
SELECT origin, COUNT(*), AVG(CAST(delay AS DOUBLE)), MAX(CAST(delay AS INT)), MAX(CAST(`date` AS TIMESTAMP(0)))
FROM flights
WHERE `date` <> 'date'  -- the header
GROUP BY origin;

SELECT * FROM airports WHERE origin IN ('ATL', 'DFW', 'LAX', 'ORD', 'SFO');
