-- Counts each airport's outbound flights, and keeps the latest. Run wide-table.sql first.

SET 'execution.checkpointing.interval' = '200 ms';
SET 'parallelism.default' = '2';

CREATE CATALOG lake
WITH ('type' = 'lance', 'warehouse' = 'target/wide');
USE CATALOG lake;

-- The second day comes first, so the whole first day is late.
INSERT INTO airports (code, outbound, outbound_at, outbound_delay)
SELECT origin, 1, departure, delay FROM flights WHERE departure >= TIMESTAMP '2001-01-02 00:00:00';

INSERT INTO airports (code, outbound, outbound_at, outbound_delay)
SELECT origin, 1, departure, delay FROM flights WHERE departure < TIMESTAMP '2001-01-02 00:00:00';
