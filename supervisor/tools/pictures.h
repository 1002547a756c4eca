// Takes the pictures of a tool that code has called to the model of the run.
#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// For code: of a result with "images" and a "caption", only the caption. The run keeps the images.
ToolResult WithoutPictures(Run& run, ToolResult result);

// For the model: the result, and in its `shown` the images that the run has kept since the last.
ToolResult WithPictures(Run& run, ToolResult result);

}  // namespace splox
