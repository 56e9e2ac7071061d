-- One row whenever a node's resources or availability change. It stands until the node's next.
-- The row with no name counts the licences.
CREATE TABLE IF NOT EXISTS node_rows (
    node          String,
    log_sequence  UInt64,
    time          UInt32,
    state         String,
    tres          Map(String, Int64)
) ENGINE = ReplacingMergeTree
ORDER BY (node, log_sequence)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 30;

CREATE VIEW IF NOT EXISTS node_periods AS SELECT
    node, state, tres,
    toDateTime(time) AS start_time,
    toDateTime(leadInFrame(time, 1, greatest(time, toUInt32(now()))) OVER
        (PARTITION BY node ORDER BY log_sequence ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING)) AS end_time
FROM node_rows FINAL;
