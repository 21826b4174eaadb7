/* What the steps that turn definitions into a plan share. */
#pragma once

#include "model/load.h"
#include "model/parameters.h"

typedef struct hr_builder {
    const hr_plan_options *options;
    hr_problems *problems;
    hr_severity missing;       /* of something that a deployment supplies */
    hr_definition *definition; /* the one in hand */
    hr_parameters *parameters; /* and its parameters */
    GHashTable *ports;         /* those claimed so far; see ports.c */

    /* The plan takes these over. */
    hr_arena *arena;
    GArray *processors, *queues;
    GPtrArray *expressions, *schedules, *secrets;
} hr_builder;

static inline const char *hr_builder_copy(hr_builder *builder, const char *text)
{
    return hr_arena_copy(builder->arena, hr_bytes_of(text)).data;
}

/* Validates one entry of `flows`, and adds its processors and queues. */
void hr_build_flow(hr_builder *builder, const hr_value *flow);
