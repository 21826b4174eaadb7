/* Finding processors that would listen on the same port. */
#pragma once

#include "model/node.h"

/* Reports each port of the processor that an earlier one has, in any flow or file. */
void hr_claim_ports(hr_builder *builder, const hr_node *node);
