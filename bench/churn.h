// Measures commands while sandboxes are being created and removed.
#pragma once

#include "bench/rows.h"

namespace splox::bench {

// Measures the tail latency of `compute_exec`, and of a bare spawn, while another client creates
// and ends sandboxes as fast as it can.
Finding ExecUnderChurn(Rig& rig, LoadSize size);

}  // namespace splox::bench
