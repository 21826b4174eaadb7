/* Accepts TCP connections and reads lines from them, without ever blocking. */
#pragma once

#include "processors/network/intake.h"

typedef struct hr_stream_listener hr_stream_listener;

/* Has the engine trigger the processor when there is work. `intake` outlives the listener. */
hr_stream_listener *hr_stream_listener_new(hr_intake *intake, const hr_settings *settings,
                                           bool acknowledge, hr_error *error);
void hr_stream_listener_free(hr_stream_listener *listener);
/* Does one trigger's reading, and follows the phases of a stop. The caller then emits. */
void hr_stream_listener_read(hr_stream_listener *listener, hr_session *session);
