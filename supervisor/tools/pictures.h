// Passes pictures on to the run's model when code, not the model, called the tool that made them.
#pragma once

#include "supervisor/runs/run.h"

namespace splox {

// Prepares a result for code. If it has "images" and a "caption", code gets only the caption, and
// the run keeps the images.
ToolResult WithoutPictures(Run& run, ToolResult result);

// Prepares a result for the model. Its `shown` gains the images that the run has kept since the
// previous result.
ToolResult WithPictures(Run& run, ToolResult result);

}  // namespace splox
