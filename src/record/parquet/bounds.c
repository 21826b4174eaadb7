#include "record/parquet/bounds.h"

#include "record/string_order.h"

#include <math.h>

static void set(hr_parquet_bound *bound, const void *data, size_t size)
{
    bound->size = size;
    memcpy(bound->data, data, size);
}

HR_PARQUET_TEMPLATE int64_t integer_at(const char *data, size_t size)
{
    int64_t wide;
    int32_t narrow;
    memcpy(size == 8 ? (void *)&wide : (void *)&narrow, data, size);
    return size == 1 ? *data != 0 : size == 4 ? narrow : wide;
}

HR_PARQUET_TEMPLATE void add_integers(hr_parquet_bounds *bounds, const hr_parquet_values *values,
                                      size_t size)
{
    int64_t min = integer_at(bounds->min.data, size), max = integer_at(bounds->max.data, size);
    for (size_t i = 0; i < values->count; i++) {
        int64_t value = integer_at(values->data + i * size, size);
        min = MIN(min, value);
        max = MAX(max, value);
    }
    set(&bounds->min, &min, size);
    set(&bounds->max, &max, size);
}

HR_PARQUET_TEMPLATE double real_at(const char *data, size_t size)
{
    double wide;
    float narrow;
    memcpy(size == 8 ? (void *)&wide : (void *)&narrow, data, size);
    return size == 8 ? wide : narrow;
}

static void set_real(hr_parquet_bound *bound, double value, size_t size)
{
    float narrow = (float)value;
    set(bound, size == 8 ? (void *)&value : (void *)&narrow, size);
}

HR_PARQUET_TEMPLATE void add_reals(hr_parquet_bounds *bounds, const hr_parquet_values *values,
                                   size_t size)
{
    double min = real_at(bounds->min.data, size), max = real_at(bounds->max.data, size);
    bool has_nan = false;
    for (size_t i = 0; i < values->count; i++) {
        double value = real_at(values->data + i * size, size);
        has_nan |= isnan(value) != 0;
        min = MIN(min, value);
        max = MAX(max, value);
    }
    bounds->has_nan |= has_nan;
    /* A bound of zero must take in both zeros. */
    set_real(&bounds->min, min == 0 ? -0.0 : min, size);
    set_real(&bounds->max, max == 0 ? 0.0 : max, size);
}

/* A decimal's bytes are signed. */
HR_PARQUET_TEMPLATE bool is_before(hr_bytes a, hr_bytes b, bool is_signed)
{
    if (is_signed && a.data[0] != b.data[0])
        return (int8_t)a.data[0] < (int8_t)b.data[0];
    return hr_bytes_precede(a, b);
}

static hr_bytes beginning(const hr_parquet_values *values, size_t index)
{
    hr_bytes value = hr_parquet_value(values, index);
    return (hr_bytes){value.data, MIN(value.size, HR_PARQUET_LONGEST_BOUND + 1)};
}

static void add_bytes(hr_parquet_bounds *bounds, const hr_parquet_values *values, bool is_signed)
{
    hr_parquet_bounds before = *bounds;
    hr_bytes min = {before.min.data, before.min.size}, max = {before.max.data, before.max.size};
    for (size_t i = 0; i < values->count; i++) {
        hr_bytes value = beginning(values, i);
        if (is_before(max, value, is_signed))
            max = value;
        else if (is_before(value, min, is_signed))
            min = value;
    }
    set(&bounds->min, min.data, min.size);
    set(&bounds->max, max.data, max.size);
}

void hr_parquet_bounds_add(hr_parquet_bounds *bounds, hr_parquet_type type,
                           const hr_parquet_values *values)
{
    if (values->count == 0)
        return;
    if (!bounds->any) {
        hr_bytes first = beginning(values, 0);
        set(&bounds->min, first.data, first.size);
        bounds->max = bounds->min;
        bounds->any = true;
    }
    if (type == HR_PARQUET_BOOLEAN)
        add_integers(bounds, values, 1);
    else if (type == HR_PARQUET_INT32)
        add_integers(bounds, values, 4);
    else if (type == HR_PARQUET_INT64)
        add_integers(bounds, values, 8);
    else if (type == HR_PARQUET_FLOAT)
        add_reals(bounds, values, 4);
    else if (type == HR_PARQUET_DOUBLE)
        add_reals(bounds, values, 8);
    else
        add_bytes(bounds, values, type == HR_PARQUET_FIXED_BYTES);
}

void hr_parquet_bounds_publish(const hr_parquet_bounds *bounds, hr_parquet_statistics *statistics,
                               hr_arena *arena)
{
    /* Readers disagree on where NaN sorts, so no bounds are true for all of them. */
    if (!bounds->any || bounds->has_nan)
        return;
    hr_parquet_bound min = bounds->min, max = bounds->max;
    bool min_is_exact = min.size <= HR_PARQUET_LONGEST_BOUND;
    bool max_is_exact = max.size <= HR_PARQUET_LONGEST_BOUND;
    /* A long minimum is cut before a character. A long maximum is cut after an ASCII character,
     * which is raised by one. So text stays UTF-8. */
    if (!min_is_exact)
        for (min.size--; min.size && (min.data[min.size] & 0xc0) == 0x80;)
            min.size--;
    if (!max_is_exact) {
        for (max.size--; max.size && (uint8_t)max.data[max.size - 1] >= 0x7f;)
            max.size--;
        if (max.size == 0)
            return;
        max.data[max.size - 1]++;
    }
    statistics->min = hr_arena_copy(arena, (hr_bytes){min.data, min.size});
    statistics->max = hr_arena_copy(arena, (hr_bytes){max.data, max.size});
    statistics->min_is_exact = hr_thrift_some(min_is_exact);
    statistics->max_is_exact = hr_thrift_some(max_is_exact);
}
