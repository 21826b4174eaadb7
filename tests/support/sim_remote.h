/* A remote storage for simulations: sim:/PATH is PATH on the simulated disk, but files cannot grow
 * in it, and some of its replies are lost. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct sim_remote_faults {
    bool down;
    GRand *random;         /* if set, one reply in ten is lost after its work was done */
    const char *forbidden; /* a folder that cannot be written; or NULL */
} sim_remote_faults;

/* Change them at any time. */
extern sim_remote_faults sim_remote;

/* Makes the scheme known, with no faults. */
void sim_remote_start(void);
