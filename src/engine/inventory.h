/* Which parts of a queue's segment files are still wanted. Neighbouring chunks form one range,
 * so the inventory stays small however long the backlog is. */
#pragma once

#include "base/buffer.h"

/* A position is a segment's number in the high half and an offset in the low half. */
#define HR_POSITION(segment, offset) ((uint64_t)(segment) << 32 | (offset))
#define HR_SEGMENT_OF(position) ((uint32_t)((position) >> 32))
#define HR_OFFSET_OF(position) ((uint32_t)(position))

/* Whole chunks, within one segment. */
typedef struct hr_range {
    uint64_t start, end;
} hr_range;

/* A range, and the FlowFiles and content bytes in it. */
typedef struct hr_extent {
    hr_range range;
    uint64_t count, bytes;
} hr_extent;

typedef struct hr_inventory {
    GArray *ranges; /* of hr_range: ascending, and never touching */
    GArray *jumped; /* of hr_range: the chunks that were put at the queue's front, in turn */
    uint64_t count, bytes;
    uint64_t tail; /* the end of the last chunk ever added */
} hr_inventory;

hr_inventory *hr_inventory_new(void);
hr_inventory *hr_inventory_copy(const hr_inventory *inventory);
void hr_inventory_free(hr_inventory *inventory);

/* At or after the tail. */
void hr_inventory_add(hr_inventory *inventory, hr_extent extent, bool jumped);
void hr_inventory_remove(hr_inventory *inventory, hr_extent extent);
bool hr_inventory_wants(const hr_inventory *inventory, uint32_t segment);
bool hr_inventory_has(const hr_inventory *inventory, uint64_t position);
uint64_t hr_inventory_disk_bytes(const hr_inventory *inventory);

void hr_inventory_encode(hr_buffer *out, const hr_inventory *inventory);
/* NULL if it is malformed. */
hr_inventory *hr_inventory_decode(hr_bytes bytes);
