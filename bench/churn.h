#pragma once

#include "bench/rows.h"

namespace splox::bench {

// The tail of `compute_exec`, and of a bare spawn, while another client makes and ends sandboxes as
// fast as it can.
Finding ExecUnderChurn(Rig& rig, LoadSize size);

}  // namespace splox::bench
