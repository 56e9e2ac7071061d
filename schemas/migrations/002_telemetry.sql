-- Agents' samples, and their sums by the hour. They are not in the log, so a rebuild leaves them alone.
-- A sample covers the seconds before its time. NULL is what was not measured, and job 0 is no job.
--
-- One row for each job that holds some of a GPU, or one if none does.
CREATE TABLE IF NOT EXISTS gpu_samples (
    time      DateTime64(3) CODEC(Delta, LZ4),
    seconds   Float32,
    node      LowCardinality(String),
    job_id    UInt64,
    restarts  UInt32,
    user      LowCardinality(String),
    account   LowCardinality(String),
    gpu                UInt16,
    uuid               LowCardinality(String),
    model              LowCardinality(String),
    share              Float32,
    busy               Nullable(Float32),
    idle               Bool,
    mem_bytes          Nullable(Int64),
    joules             Nullable(Float64),
    watts              Nullable(Float32),
    celsius            Nullable(Int64),
    throttling         Nullable(Int64),
    ecc_corrected      Nullable(Int64),
    ecc_uncorrected    Nullable(Int64),
    xids               Array(UInt32)
) ENGINE = MergeTree
PARTITION BY toDate(time)
ORDER BY (job_id, node, gpu, time)
TTL toDateTime(time) + INTERVAL 14 DAY
SETTINGS ttl_only_drop_parts = 1, non_replicated_deduplication_window = 100, old_parts_lifetime = 30;

-- One row for each job on each of its nodes.
CREATE TABLE IF NOT EXISTS job_samples (
    time      DateTime64(3) CODEC(Delta, LZ4),
    seconds   Float32,
    node      LowCardinality(String),
    job_id    UInt64,
    restarts  UInt32,
    user      LowCardinality(String),
    account   LowCardinality(String),
    cpu_seconds        Nullable(Float64),
    mem_bytes          Nullable(Int64),
    net_in_bytes       Nullable(Int64),
    net_out_bytes      Nullable(Int64),
    net_in_packets     Nullable(Int64),
    net_out_packets    Nullable(Int64),
    fabric_in_bytes    Nullable(Int64),
    fabric_out_bytes   Nullable(Int64)
) ENGINE = MergeTree
PARTITION BY toDate(time)
ORDER BY (job_id, node, time)
TTL toDateTime(time) + INTERVAL 14 DAY
SETTINGS ttl_only_drop_parts = 1, non_replicated_deduplication_window = 100, old_parts_lifetime = 30;

-- One row for each network port. It names a job only if that had the node to itself.
CREATE TABLE IF NOT EXISTS port_samples (
    time      DateTime64(3) CODEC(Delta, LZ4),
    seconds   Float32,
    node      LowCardinality(String),
    job_id    UInt64,
    restarts  UInt32,
    user      LowCardinality(String),
    account   LowCardinality(String),
    port               LowCardinality(String),
    kind               LowCardinality(String),
    in_bytes           Nullable(Int64),
    out_bytes          Nullable(Int64),
    in_packets         Nullable(Int64),
    out_packets        Nullable(Int64),
    errors             Nullable(Int64)
) ENGINE = MergeTree
PARTITION BY toDate(time)
ORDER BY (node, port, time)
TTL toDateTime(time) + INTERVAL 14 DAY
SETTINGS ttl_only_drop_parts = 1, non_replicated_deduplication_window = 100, old_parts_lifetime = 30;

-- Rows of one key merge in their own time, so a reader of these groups by the key as well.
CREATE TABLE IF NOT EXISTS gpu_hours (
    hour      DateTime,
    job_id    UInt64,
    restarts  UInt32,
    user      LowCardinality(String),
    account   LowCardinality(String),
    node      LowCardinality(String),
    gpu       UInt16,
    model     LowCardinality(String),
    seconds            SimpleAggregateFunction(sum, Float64),
    held_seconds       SimpleAggregateFunction(sum, Float64),
    measured_seconds   SimpleAggregateFunction(sum, Float64),
    busy_seconds       SimpleAggregateFunction(sum, Nullable(Float64)),
    idle_seconds       SimpleAggregateFunction(sum, Float64),
    joules             SimpleAggregateFunction(sum, Nullable(Float64)),
    max_mem_bytes      SimpleAggregateFunction(max, Nullable(Int64)),
    max_celsius        SimpleAggregateFunction(max, Nullable(Int64)),
    xid_count          SimpleAggregateFunction(sum, UInt64)
) ENGINE = AggregatingMergeTree
PARTITION BY toYYYYMM(hour)
ORDER BY (hour, job_id, restarts, user, account, node, gpu, model)
TTL hour + INTERVAL 5 YEAR
SETTINGS ttl_only_drop_parts = 1, non_replicated_deduplication_window = 100, old_parts_lifetime = 30;

CREATE MATERIALIZED VIEW IF NOT EXISTS gpu_hours_feed TO gpu_hours AS SELECT
    toStartOfHour(s.time) AS hour, job_id, restarts, user, account, node, gpu, model,
    sum(s.seconds) AS seconds,
    sum(s.seconds * s.share) AS held_seconds,
    sum(if(isNull(s.busy), 0, s.seconds * s.share)) AS measured_seconds,
    sum(s.seconds * s.busy) AS busy_seconds,
    sum(s.seconds * s.share * s.idle) AS idle_seconds,
    sum(s.joules) AS joules,
    max(s.mem_bytes) AS max_mem_bytes,
    max(s.celsius) AS max_celsius,
    sum(length(s.xids)) AS xid_count
FROM gpu_samples AS s GROUP BY hour, job_id, restarts, user, account, node, gpu, model;

CREATE TABLE IF NOT EXISTS job_hours (
    hour      DateTime,
    job_id    UInt64,
    restarts  UInt32,
    user      LowCardinality(String),
    account   LowCardinality(String),
    node      LowCardinality(String),
    seconds            SimpleAggregateFunction(sum, Float64),
    cpu_seconds        SimpleAggregateFunction(sum, Nullable(Float64)),
    max_mem_bytes      SimpleAggregateFunction(max, Nullable(Int64)),
    net_in_bytes       SimpleAggregateFunction(sum, Nullable(Int64)),
    net_out_bytes      SimpleAggregateFunction(sum, Nullable(Int64)),
    fabric_in_bytes    SimpleAggregateFunction(sum, Nullable(Int64)),
    fabric_out_bytes   SimpleAggregateFunction(sum, Nullable(Int64))
) ENGINE = AggregatingMergeTree
PARTITION BY toYYYYMM(hour)
ORDER BY (hour, job_id, restarts, user, account, node)
TTL hour + INTERVAL 5 YEAR
SETTINGS ttl_only_drop_parts = 1, non_replicated_deduplication_window = 100, old_parts_lifetime = 30;

CREATE MATERIALIZED VIEW IF NOT EXISTS job_hours_feed TO job_hours AS SELECT
    toStartOfHour(s.time) AS hour, job_id, restarts, user, account, node,
    sum(s.seconds) AS seconds,
    sum(s.cpu_seconds) AS cpu_seconds,
    max(s.mem_bytes) AS max_mem_bytes,
    sum(s.net_in_bytes) AS net_in_bytes,
    sum(s.net_out_bytes) AS net_out_bytes,
    sum(s.fabric_in_bytes) AS fabric_in_bytes,
    sum(s.fabric_out_bytes) AS fabric_out_bytes
FROM job_samples AS s GROUP BY hour, job_id, restarts, user, account, node;

CREATE TABLE IF NOT EXISTS port_hours (
    hour      DateTime,
    node      LowCardinality(String),
    port      LowCardinality(String),
    kind      LowCardinality(String),
    seconds            SimpleAggregateFunction(sum, Float64),
    in_bytes           SimpleAggregateFunction(sum, Nullable(Int64)),
    out_bytes          SimpleAggregateFunction(sum, Nullable(Int64)),
    errors             SimpleAggregateFunction(sum, Nullable(Int64))
) ENGINE = AggregatingMergeTree
PARTITION BY toYYYYMM(hour)
ORDER BY (hour, node, port, kind)
TTL hour + INTERVAL 5 YEAR
SETTINGS ttl_only_drop_parts = 1, non_replicated_deduplication_window = 100, old_parts_lifetime = 30;

CREATE MATERIALIZED VIEW IF NOT EXISTS port_hours_feed TO port_hours AS SELECT
    toStartOfHour(s.time) AS hour, node, port, kind,
    sum(s.seconds) AS seconds,
    sum(s.in_bytes) AS in_bytes,
    sum(s.out_bytes) AS out_bytes,
    sum(s.errors) AS errors
FROM port_samples AS s GROUP BY hour, node, port, kind;
