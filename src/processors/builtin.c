#include "processors/builtin.h"

/* clang-format off */
const hr_processor_type *const hr_builtin_processors[] = {
    &hr_execute_process,
    &hr_execute_stream_command,
    &hr_fetch_file,
    &hr_generate_flow_file,
    &hr_get_file,
    &hr_list_files,
    &hr_listen_syslog,
    &hr_listen_tcp,
    &hr_log_attribute,
    &hr_put_file,
    &hr_put_rolling_file,
    &hr_route_on_attribute,
    &hr_update_attribute,
    NULL,
};
/* clang-format on */
