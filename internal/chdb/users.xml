<!-- Written anew at every start. -->
<clickhouse>
    <profiles>
        <default/>
        <!-- The engine logs itself in as "default", with no password, and so takes the only session. -->
        <engine>
            <max_sessions_for_user>1</max_sessions_for_user>
            <storage_file_read_method>read</storage_file_read_method>
        </engine>
        <!-- Level 1 also fixes the settings, some of which name files to read or write. -->
        <analyst>
            <readonly>1</readonly>
            <allow_ddl>0</allow_ddl>
            <max_execution_time>300</max_execution_time>
            <max_memory_usage_for_user>4294967296</max_memory_usage_for_user>
            <max_concurrent_queries_for_user>8</max_concurrent_queries_for_user>
            <constraints>
                <max_execution_time><min>1</min><max>3600</max><changeable_in_readonly/></max_execution_time>
                <session_timezone><changeable_in_readonly/></session_timezone>
                <join_use_nulls><changeable_in_readonly/></join_use_nulls>
            </constraints>
        </analyst>
    </profiles>
    <users>
        <default>
            <password/>
            <profile>engine</profile>
            <networks><ip>127.0.0.1</ip></networks>
        </default>
        <!-- Neither login has a grant on files, URLs or any other source. -->
        <sluice>
            <password_sha256_hex>%x</password_sha256_hex>
            <profile>default</profile>
            <networks><ip>::/0</ip></networks>
            <grants>
                <query>GRANT SHOW, SELECT, INSERT, ALTER, CREATE, DROP, TRUNCATE, OPTIMIZE ON sluice.*</query>
                <query>GRANT SELECT ON system.*</query>
                <query>GRANT TABLE ENGINE ON MergeTree, TABLE ENGINE ON ReplacingMergeTree, TABLE ENGINE ON AggregatingMergeTree</query>
            </grants>
        </sluice>
        <analyst>
            <password_sha256_hex>%x</password_sha256_hex>
            <profile>analyst</profile>
            <networks><ip>::/0</ip></networks>
            <grants>
                <query>GRANT SELECT ON sluice.jobs</query>
                <query>GRANT SELECT ON sluice.gpu_samples</query>
                <query>GRANT SELECT ON sluice.job_samples</query>
                <query>GRANT SELECT ON sluice.port_samples</query>
                <query>GRANT SELECT ON sluice.gpu_hours</query>
                <query>GRANT SELECT ON sluice.job_hours</query>
                <query>GRANT SELECT ON sluice.port_hours</query>
                <query>GRANT SELECT ON sluice.steps</query>
                <query>GRANT SELECT ON sluice.job_rows</query>
                <query>GRANT SELECT ON sluice.step_rows</query>
                <query>GRANT SELECT ON sluice.node_periods</query>
                <query>GRANT SELECT ON sluice.node_rows</query>
            </grants>
        </analyst>
    </users>
</clickhouse>
