-- A week of earthquakes, from JSON lines into a Lance table.
-- The paths are relative to the working directory.

CREATE TABLE feed (
  id         STRING,
  `time`     BIGINT,
  mag        DOUBLE,
  place      STRING,
  felt       INT,
  alert      STRING,
  tsunami    BOOLEAN,
  sources    ARRAY<STRING>,
  quality    ROW<nst INT, gap DOUBLE, rms DOUBLE>,
  `position` ARRAY<FLOAT>
) WITH (
  'connector' = 'filesystem',
  'path' = 'examples/data/earthquakes-2018-02.jsonl',
  'format' = 'json'
);

CREATE TABLE earthquakes (
  id         STRING NOT NULL,
  `time`     TIMESTAMP_LTZ(3),
  mag        DOUBLE,
  place      STRING,
  felt       INT,
  alert      STRING,
  tsunami    BOOLEAN,
  sources    ARRAY<STRING>,
  quality    ROW<nst INT, gap DOUBLE, rms DOUBLE>,
  `position` ARRAY<FLOAT>  -- longitude, latitude, depth in km
) WITH (
  'connector' = 'lance',
  'path' = 'target/earthquakes.lance',
  'write.mode' = 'overwrite',
  'fields.position.dimension' = '3'
);

INSERT INTO earthquakes
SELECT id, TO_TIMESTAMP_LTZ(`time`, 3), mag, place, felt, alert, tsunami, sources, quality, `position`
FROM feed;
