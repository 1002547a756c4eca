// Makes an image of a sandbox's files.
#pragma once

#include <memory>

#include "supervisor/images/image_job.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox {

// Starts the job. The sandbox's processes are frozen while its changes are copied.
void CommitSandbox(ImageJob& job, const std::shared_ptr<Sandbox>& sandbox);

}  // namespace splox
