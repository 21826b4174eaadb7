#include "engine/inventory.h"

static hr_range *range_at(const hr_inventory *inventory, size_t index)
{
    return &g_array_index(inventory->ranges, hr_range, index);
}

hr_inventory *hr_inventory_new(void)
{
    hr_inventory *inventory = g_new0(hr_inventory, 1);
    inventory->ranges = g_array_new(false, false, sizeof(hr_range));
    inventory->jumped = g_array_new(false, false, sizeof(hr_range));
    return inventory;
}

hr_inventory *hr_inventory_copy(const hr_inventory *inventory)
{
    hr_inventory *copy = g_memdup2(inventory, sizeof *inventory);
    copy->ranges = g_array_copy(inventory->ranges);
    copy->jumped = g_array_copy(inventory->jumped);
    return copy;
}

void hr_inventory_free(hr_inventory *inventory)
{
    if (!inventory)
        return;
    g_array_unref(inventory->ranges);
    g_array_unref(inventory->jumped);
    g_free(inventory);
}

void hr_inventory_add(hr_inventory *inventory, hr_extent extent, bool jumped)
{
    g_assert(extent.range.start >= inventory->tail);
    if (jumped)
        g_array_append_val(inventory->jumped, extent.range);
    size_t length = inventory->ranges->len;
    if (length && range_at(inventory, length - 1)->end == extent.range.start)
        range_at(inventory, length - 1)->end = extent.range.end;
    else
        g_array_append_val(inventory->ranges, extent.range);
    inventory->count += extent.count;
    inventory->bytes += extent.bytes;
    inventory->tail = extent.range.end;
}

/* How many ranges start at or before `position`. */
static unsigned count_up_to(const hr_inventory *inventory, uint64_t position)
{
    unsigned low = 0, high = inventory->ranges->len;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (range_at(inventory, middle)->start <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void hr_inventory_remove(hr_inventory *inventory, hr_extent extent)
{
    unsigned next = count_up_to(inventory, extent.range.start);
    g_assert(next > 0 && extent.range.end <= range_at(inventory, next - 1)->end);
    hr_range *before = range_at(inventory, next - 1);
    hr_range after = {extent.range.end, before->end};
    if (before->start < extent.range.start) {
        before->end = extent.range.start;
        if (after.start < after.end)
            g_array_insert_val(inventory->ranges, next, after);
    } else if (after.start < after.end) {
        *before = after;
    } else {
        g_array_remove_index(inventory->ranges, next - 1);
    }
    for (unsigned i = inventory->jumped->len; i-- > 0;) {
        uint64_t start = g_array_index(inventory->jumped, hr_range, i).start;
        if (start >= extent.range.start && start < extent.range.end)
            g_array_remove_index(inventory->jumped, i);
    }
    /* A damaged chunk leaves with no count, so the totals are put right when the last one goes. */
    bool empty = inventory->ranges->len == 0;
    inventory->count = empty ? 0 : inventory->count - extent.count;
    inventory->bytes = empty ? 0 : inventory->bytes - extent.bytes;
}

bool hr_inventory_has(const hr_inventory *inventory, uint64_t position)
{
    unsigned next = count_up_to(inventory, position);
    return next > 0 && position < range_at(inventory, next - 1)->end;
}

bool hr_inventory_wants(const hr_inventory *inventory, uint32_t segment)
{
    unsigned next = count_up_to(inventory, HR_POSITION(segment, UINT32_MAX));
    return next > 0 && HR_SEGMENT_OF(range_at(inventory, next - 1)->start) == segment;
}

uint64_t hr_inventory_disk_bytes(const hr_inventory *inventory)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < inventory->ranges->len; i++)
        bytes += range_at(inventory, i)->end - range_at(inventory, i)->start;
    return bytes;
}

static void put_ranges(hr_buffer *out, const GArray *ranges)
{
    hr_put_varint(out, ranges->len);
    for (size_t i = 0; i < ranges->len; i++) {
        const hr_range *range = &g_array_index(ranges, hr_range, i);
        hr_put_varint(out, range->start - (i ? range[-1].end : 0));
        hr_put_varint(out, range->end - range->start);
    }
}

static void get_ranges(hr_reader *in, GArray *ranges)
{
    hr_range range = {0};
    for (uint64_t left = hr_get_varint(in); left > 0 && !in->failed; left--) {
        range.start = range.end + hr_get_varint(in);
        range.end = range.start + hr_get_varint(in);
        g_array_append_val(ranges, range);
    }
}

void hr_inventory_encode(hr_buffer *out, const hr_inventory *inventory)
{
    hr_put_varint(out, inventory->count);
    hr_put_varint(out, inventory->bytes);
    hr_put_varint(out, inventory->tail);
    put_ranges(out, inventory->ranges);
    put_ranges(out, inventory->jumped);
}

hr_inventory *hr_inventory_decode(hr_bytes bytes)
{
    hr_reader in = {bytes};
    hr_inventory *inventory = hr_inventory_new();
    inventory->count = hr_get_varint(&in);
    inventory->bytes = hr_get_varint(&in);
    inventory->tail = hr_get_varint(&in);
    get_ranges(&in, inventory->ranges);
    get_ranges(&in, inventory->jumped);
    if (in.failed)
        g_clear_pointer(&inventory, hr_inventory_free);
    return inventory;
}
