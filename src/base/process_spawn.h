/* Making the child process, for process.c. */
#pragma once

#include "base/process.h"

#include <sys/types.h>

/* Starts `command` as the leader of a new session, with `streams` as its only descriptors.
 * `lifeline` is a new pipe: when either end is closed, as by Headrace's death, the kernel kills
 * the command's process group. Returns -1 with `failure` set. */
pid_t hr_process_spawn(const hr_command *command, const int streams[3], const int lifeline[2],
                       hr_start_error *failure);
/* Sets `failure` from the errno value `code`, and returns false. */
bool hr_start_fail(hr_start_error *failure, const hr_command *command, hr_start_fault fault,
                   int code);
