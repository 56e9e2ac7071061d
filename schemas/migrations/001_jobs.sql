-- One row for each attempt at a job. Of rows with the same key, the one from the latest frame of
-- the log stands, so writing a frame again changes nothing. Read it through the jobs view.
--
-- The key is sacct's order. lead_id is the id of the array or heterogeneous job, or else the job's.
-- place is the job's distance from it, except that an array's last task, which has that very id, comes last.
-- Times are Unix seconds, and 4294967295 until they have come.
CREATE TABLE IF NOT EXISTS job_rows (
    lead_id        UInt64 CODEC(Delta, LZ4),
    place          UInt32,
    restarts       UInt32,
    log_sequence   UInt64 CODEC(Delta, LZ4),
    job_id         UInt64 CODEC(Delta, LZ4),
    array_task_id  Int64,
    array_tasks    String,
    job_count      UInt32,
    het_size       UInt32,
    user           String,
    uid            UInt32,
    group_name     String,
    gid            UInt32,
    name           String,
    account        String,
    qos            String,
    wckey          String,
    partition      String,
    state          String,
    reason         String,
    exit_code      Int32,
    exit_signal    Int32,
    derived_exit_code    Int32,
    derived_exit_signal  Int32,
    submit_time    UInt32,
    eligible_time  UInt32,
    start_time     UInt32,
    end_time       UInt32,
    suspend_time   UInt32,
    suspended_seconds  Int64,
    time_limit     Int64,
    priority       Int64,
    backfilled     Bool,
    nodes          UInt32,
    cpus           UInt32,
    mem_mib        Int64,
    node_names     Array(String),
    features       String,
    licenses       Map(String, UInt32),
    gres           Map(String, Int64),
    billing        Int64,
    hourly_cost    Float64,
    reservation    String,
    gpu_joules     Int64,
    comment        String,
    work_dir       String,
    submit_line    String,
    script_hash    String,
    env_hash       String,
    -- The api.Record that sacct gets, in MessagePack.
    record         String,
    -- With lead_id beside it, the index also serves "this job, or the tasks of this array".
    INDEX by_id (lead_id, job_id) TYPE minmax GRANULARITY 4,
    INDEX by_time (submit_time, end_time) TYPE minmax GRANULARITY 4
) ENGINE = ReplacingMergeTree(log_sequence)
ORDER BY (lead_id, place, restarts)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1,
    min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 30;

-- One row for each step, in the order of job_rows. The batch script's number is -1.
CREATE TABLE IF NOT EXISTS step_rows (
    lead_id        UInt64 CODEC(Delta, LZ4),
    place          UInt32,
    restarts       UInt32,
    number         Int64 CODEC(Delta, LZ4),
    log_sequence   UInt64 CODEC(Delta, LZ4),
    job_id         UInt64 CODEC(Delta, LZ4),
    step_id        String,
    user           String,
    name           String,
    state          String,
    exit_code      Int32,
    exit_signal    Int32,
    start_time     UInt32,
    end_time       UInt32,
    suspend_time   UInt32,
    suspended_seconds  Int64,
    node_list      String,
    nodes          UInt32,
    cpus           UInt32,
    mem_mib        Int64,
    tasks          UInt32,
    user_micros    Int64,
    system_micros  Int64,
    max_rss_bytes  Int64,
    read_bytes     Int64,
    write_bytes    Int64,
    task_min_micros     Int64,
    task_max_micros     Int64,
    task_max_rss_bytes  Int64,
    task_sum_rss_bytes  Int64,
    max_rss_node   String,
    max_rss_task   UInt32,
    gpus           Int64,
    -- These are NULL where they were not measured.
    gpu_busy_millis     Nullable(Int64),
    gpu_watched_millis  Nullable(Int64),
    gpu_mem_bytes       Nullable(Int64),
    gpu_millijoules     Nullable(Int64),
    net_in_bytes        Nullable(Int64),
    net_out_bytes       Nullable(Int64),
    fabric_in_bytes     Nullable(Int64),
    fabric_out_bytes    Nullable(Int64),
    -- The api.Step that sacct gets, for a job with too many to hold in its own record.
    record         String,
    INDEX by_id job_id TYPE minmax GRANULARITY 4
) ENGINE = ReplacingMergeTree(log_sequence)
ORDER BY (lead_id, place, restarts, number)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1,
    min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 30;

-- Scripts and environments. They are not in the log, so they cannot be rebuilt from it.
CREATE TABLE IF NOT EXISTS payloads (
    hash     String,
    content  String CODEC(ZSTD)
) ENGINE = ReplacingMergeTree
ORDER BY hash
SETTINGS index_granularity = 256, fsync_after_insert = 1, fsync_part_directory = 1,
    min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 30;

-- Everything up to this frame is in the tables above. The hash tells one log from another.
CREATE TABLE IF NOT EXISTS checkpoint (
    log_sequence  UInt64,
    log_hash      String
) ENGINE = ReplacingMergeTree(log_sequence)
ORDER BY tuple()
SETTINGS fsync_after_insert = 1, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 30;

CREATE VIEW IF NOT EXISTS jobs AS SELECT
    job_id,
    restarts,
    if(r.array_task_id >= 0 OR array_tasks != '', lead_id, NULL) AS array_job_id,
    if(r.array_task_id >= 0, toUInt32(r.array_task_id), NULL) AS array_task_id,
    if(het_size > 0, lead_id, NULL) AS het_job_id,
    if(het_size > 0, place, NULL) AS het_job_offset,
    array_tasks, job_count, user, uid, group_name, gid, name, account, qos, wckey, partition,
    state, reason, exit_code, exit_signal, derived_exit_code, derived_exit_signal,
    toDateTime(r.submit_time) AS submit_time,
    toDateTime(nullIf(r.eligible_time, 4294967295)) AS eligible_time,
    toDateTime(nullIf(r.start_time, 4294967295)) AS start_time,
    toDateTime(nullIf(r.end_time, 4294967295)) AS end_time,
    suspended_seconds + if(state = 'SUSPENDED', greatest(0, toUInt32(now()) - suspend_time), 0) AS suspended,
    greatest(0, if(r.end_time = 4294967295, toUInt32(now()), r.end_time) - r.start_time - suspended) AS elapsed,
    if(r.time_limit > 0, r.time_limit, NULL) AS time_limit,
    priority, backfilled, nodes, cpus, mem_mib, node_names, features, licenses, gres, gres['gpu'] AS gpus,
    billing, hourly_cost * elapsed / 3600 AS cost, reservation, comment, work_dir, submit_line
FROM job_rows AS r FINAL;

CREATE VIEW IF NOT EXISTS steps AS SELECT
    job_id, restarts, step_id, user, name, state, exit_code, exit_signal,
    toDateTime(nullIf(r.start_time, 4294967295)) AS start_time,
    toDateTime(nullIf(r.end_time, 4294967295)) AS end_time,
    suspended_seconds + if(state = 'SUSPENDED', greatest(0, toUInt32(now()) - suspend_time), 0) AS suspended,
    greatest(0, if(r.end_time = 4294967295, toUInt32(now()), r.end_time) - r.start_time - suspended) AS elapsed,
    node_list, nodes, cpus, mem_mib, tasks,
    user_micros / 1e6 AS user_cpu_seconds,
    system_micros / 1e6 AS system_cpu_seconds,
    max_rss_bytes, read_bytes, write_bytes,
    task_min_micros / 1e6 AS task_min_cpu_seconds,
    task_max_micros / 1e6 AS task_max_cpu_seconds,
    task_max_rss_bytes, task_sum_rss_bytes, max_rss_node, max_rss_task,
    gpus, gpu_busy_millis / 1e3 AS gpu_busy_seconds, gpu_watched_millis / 1e3 AS gpu_watched_seconds,
    gpu_mem_bytes, gpu_millijoules / 1e3 AS gpu_joules,
    net_in_bytes, net_out_bytes, fabric_in_bytes, fabric_out_bytes
FROM step_rows AS r FINAL;
