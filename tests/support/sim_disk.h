/* A disk in memory that keeps only what it must. At a power cut, each sector written and each
 * name changed since its last sync either lands or does not. A sync that fails forgets that its
 * sectors were dirty, as Linux does. For one thread. */
#pragma once

#include "base/disk.h"

typedef struct sim_faults {
    int64_t dies_after; /* operations, after which all fail until a restart; 0 for never */
    double error_rate;  /* of EIO, for each operation */
    uint64_t capacity;  /* bytes; 0 for plenty */
    bool read_only;
    /* A sync reports success and does nothing if its path matches this glob. A folder's path has
     * a slash after it. */
    const char *ignored_syncs;
} sim_faults;

/* Change them at any time. */
extern sim_faults sim_disk_faults;

/* Puts an empty disk in place of the real one. */
void sim_disk_start(uint32_t seed);
void sim_disk_stop(void);

bool sim_disk_is_dead(void);
/* Ends the process that had the disk open. The page cache survives unless the power is cut. */
void sim_disk_restart(bool power_cut);

uint64_t sim_disk_used(void);
/* The files below `folder` as a program would see them: paths, each with its GBytes. */
GTree *sim_disk_files(const char *folder);
/* An empty tree of the same kind. */
GTree *sim_no_files(void);
/* A file's contents, for a test to damage. Valid until the next operation. */
GByteArray *sim_disk_contents(const char *path);
