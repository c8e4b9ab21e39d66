-- One row for each airport, whose columns three statements fill at once.
-- This script makes the table. The paths are relative to the working directory.

SET 'execution.runtime-mode' = 'batch';

CREATE CATALOG lake
WITH ('type' = 'lance', 'warehouse' = 'target/wide');
USE CATALOG lake;
DROP TABLE IF EXISTS flights;
DROP TABLE IF EXISTS airports;

CREATE TEMPORARY TABLE csv (
  `date` STRING, delay STRING, distance STRING, origin STRING, destination STRING
) WITH (
  'connector' = 'filesystem',
  'path' = 'examples/data/flights-2001-01-01-to-02.csv',
  'format' = 'csv'
);

CREATE TABLE flights AS
SELECT CAST(`date` AS TIMESTAMP(0)) AS departure, CAST(delay AS INT) AS delay, CAST(distance AS INT) AS distance, origin, destination
FROM csv
WHERE `date` <> 'date';  -- the header

-- Each team's columns are a group with an order of its own. The delay breaks ties within a minute.
CREATE TABLE airports (
  code           STRING PRIMARY KEY NOT ENFORCED,
  shortest_route INT,
  longest_route  INT,
  outbound       BIGINT,
  outbound_at    TIMESTAMP(0),
  outbound_delay INT,
  inbound        BIGINT,
  inbound_at     TIMESTAMP(0),
  inbound_delay  INT,
  reach          ARRAY<FLOAT>
) WITH (
  'merge-engine' = 'partial-update',
  'fields.outbound_at,outbound_delay.sequence-group' = 'outbound',
  'fields.outbound.aggregate-function' = 'sum',
  'fields.inbound_at,inbound_delay.sequence-group' = 'inbound',
  'fields.inbound.aggregate-function' = 'sum',
  'fields.reach.dimension' = '2'
);

INSERT INTO airports (code, shortest_route, longest_route)
SELECT origin, MIN(distance), MAX(distance) FROM flights GROUP BY origin;
