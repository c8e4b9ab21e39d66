-- Builds the training set of training-set.sql again, in batch mode. Run that script first.
-- The paths are relative to the working directory.

SET 'execution.runtime-mode' = 'batch';
SET 'parallelism.default' = '3';

CREATE CATALOG lake
WITH ('type' = 'lance', 'warehouse' = 'target/training');
USE CATALOG lake;
DROP TABLE IF EXISTS training_set_batch;

-- The table of features moves on, but its tag keeps the rows that the training set was built from.
DELETE FROM airport_hours WHERE known_at < TIMESTAMP '2001-01-02 00:00:00';

-- Batch mode has no temporal join. A row of features holds until its airport's next row is known.
CREATE TEMPORARY VIEW airport_periods AS
SELECT *, LEAD(known_at) OVER (PARTITION BY origin ORDER BY known_at) AS replaced_at
FROM airport_hours /*+ OPTIONS('scan.tag' = 'v1') */;

CREATE TABLE training_set_batch AS
SELECT f.departure, f.origin, f.destination, f.delay, a.known_at, a.departures, a.mean_delay
FROM flights AS f
LEFT JOIN airport_periods AS a
  ON f.origin = a.origin AND a.known_at <= f.departure AND (a.replaced_at IS NULL OR f.departure < a.replaced_at);

CALL sys.create_tag('training_set_batch', 'v1');

SELECT departure, destination, delay, known_at, departures, ROUND(mean_delay, 1) AS mean_delay
FROM training_set /*+ OPTIONS('scan.tag' = 'v1') */
WHERE origin = 'SFO' AND departure BETWEEN TIMESTAMP '2001-01-02 10:58:00' AND TIMESTAMP '2001-01-02 11:04:00'
ORDER BY departure, destination;
