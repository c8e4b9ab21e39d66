-- Gives each airport a vector. Run wide-table.sql first.
-- A row that another job changes meanwhile is skipped, and gets its vector from the next run.

SET 'execution.runtime-mode' = 'batch';

CREATE CATALOG lake
WITH ('type' = 'lance', 'warehouse' = 'target/wide');
USE CATALOG lake;

UPDATE airports
SET reach = ARRAY[CAST(LN(shortest_route) AS FLOAT), CAST(LN(longest_route) AS FLOAT)]
WHERE reach IS NULL AND shortest_route IS NOT NULL;

SELECT code, outbound, outbound_at, inbound, inbound_at, reach FROM airports WHERE code IN ('ATL', 'HNL', 'SFO') ORDER BY code;
