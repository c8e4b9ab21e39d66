-- Two days of US flights, as an (hour, origin) grid of delays at twenty large airports.
-- The paths are relative to the working directory.

CREATE TABLE flights (
  `date`      STRING,
  delay       STRING,
  distance    STRING,
  origin      STRING,
  destination STRING,
  departure AS COALESCE(TRY_CAST(`date` AS TIMESTAMP(3)), TIMESTAMP '1970-01-01 00:00:00.000'),
  WATERMARK FOR departure AS departure - INTERVAL '1' MINUTE
) WITH (
  'connector' = 'filesystem',
  'path' = 'examples/data/flights-2001-01-01-to-02.csv',
  'format' = 'csv',
  'source.report-statistics' = 'NONE'
);

CREATE TABLE delays (
  `hour`     TIMESTAMP(3),
  origin     STRING,
  mean_delay DOUBLE,
  flights    BIGINT
) WITH (
  'connector' = 'zarr',
  'path' = 'target/delays.zarr',
  'write.mode' = 'overwrite',
  'layout' = 'grid',
  'grid.dimensions' = 'hour,origin',
  'grid.origin.values' = 'ATL,BOS,CLT,DCA,DEN,DFW,DTW,EWR,IAH,LAS,LAX,LGA,MSP,ORD,PHL,PHX,PIT,SEA,SFO,STL',
  'grid.on-off-grid' = 'drop',  -- the other airports
  'grid.seal-delay' = '1 h',    -- a window's rows come when it ends
  'fields.mean_delay.units' = 'min'
);

INSERT INTO delays
SELECT window_start, origin, AVG(TRY_CAST(delay AS DOUBLE)), COUNT(*)
FROM TABLE(TUMBLE(TABLE flights, DESCRIPTOR(departure), INTERVAL '1' HOUR))
WHERE `date` <> 'date'  -- the CSV's header
GROUP BY window_start, window_end, origin;
