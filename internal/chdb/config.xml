<!-- Written anew at every start. -->
<clickhouse>
    <listen_host>%s</listen_host>
    <tcp_port>%d</tcp_port>
    <http_port>%d</http_port>
    <users_config>users.xml</users_config>

    <!-- The engine shares its machine with the services and with jobs. -->
    <max_server_memory_usage_to_ram_ratio>0.5</max_server_memory_usage_to_ram_ratio>
    <mark_cache_size>268435456</mark_cache_size>
    <memory_worker_period_ms>1000</memory_worker_period_ms>
    <asynchronous_metrics_update_period_s>60</asynchronous_metrics_update_period_s>
    <background_schedule_pool_size>4</background_schedule_pool_size>

    <!-- Without these, any login could read the others' queries and every system table. -->
    <access_control_improvements>
        <select_from_system_db_requires_grant>true</select_from_system_db_requires_grant>
        <settings_constraints_replace_previous>true</settings_constraints_replace_previous>
    </access_control_improvements>
</clickhouse>
