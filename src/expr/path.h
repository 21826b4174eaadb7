/* Keeping what comes from attributes inside one component of a path. */
#pragma once

#include "expr/tree.h"

/* Percent-encodes the slashes, backslashes and control bytes of a text. */
hr_value hr_path_encode(hr_workspace *work, hr_value value);
/* Joins the encoded parts of the expression `root`, so that no attribute helps to spell a
 * component . or .. or to make the path absolute. */
hr_value hr_path_join(const hr_node *root, const hr_value *parts, hr_workspace *work);
