/* Parses values straight into a builder of any type. */
#pragma once

#include "record/json/shape.h"

typedef struct hr_json_decoder hr_json_decoder;

/* `shape` is what the builder's schema was inferred from, and anything outside it is refused. If
 * it is NULL the schema was given: other keys are skipped, and values are converted if they can be
 * exactly. Keeps `builder`, but not `shape`. */
hr_json_decoder *hr_json_decoder_new(hr_builder *builder, const hr_json_shape *shape);
void hr_json_decoder_free(hr_json_decoder *decoder);

/* Adds the value at `scanner` as a row. A failure may leave part of one. */
bool hr_json_decode(hr_json_decoder *decoder, hr_json_scanner *scanner);
/* Adds the one value that is all of `text`, and returns NULL. Or adds nothing and returns why,
 * which lasts until the next call. */
const char *hr_json_decode_text(hr_json_decoder *decoder, hr_bytes text);
/* About how much memory the last row's nulls take, which the size of its text does not bound. */
size_t hr_json_null_bytes(const hr_json_decoder *decoder);
/* A bit for each column whose key the last row lacked, up to the last such. */
hr_bytes hr_json_absent(const hr_json_decoder *decoder);
/* Whether the last row failed in a way that inferring again could cure. */
bool hr_json_wants_wider(const hr_json_decoder *decoder);
/* Whether inference has made text of any value that is not a string. */
bool hr_json_has_blended(const hr_json_decoder *decoder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hr_json_decoder, hr_json_decoder_free)
