/* Reads UDP datagrams, a line each, and counts those that the kernel had to drop. */
#pragma once

#include "processors/network/intake.h"

typedef struct hr_datagram_listener hr_datagram_listener;

/* Has the engine trigger the processor when there is work. `intake` outlives the listener. */
hr_datagram_listener *hr_datagram_listener_new(hr_intake *intake, const hr_settings *settings,
                                               hr_error *error);
void hr_datagram_listener_free(hr_datagram_listener *listener);
/* Does one trigger's reading, and follows the phases of a stop. The caller then emits. */
void hr_datagram_listener_read(hr_datagram_listener *listener, hr_session *session);
/* For the `report` hook: may run beside a read. */
void hr_datagram_listener_report(hr_datagram_listener *listener);
