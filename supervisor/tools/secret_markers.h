// A model reads "[secret KEY]" where a file has a secret's value. Any tool may write its arguments
// to a file, which would then lose the value, so a model's call with such a marker is not run.
//
// The value is not put back instead. The node cannot know how a command or a program wants it
// quoted, and a model could then send it anywhere, also from a sandbox that was never granted it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "supervisor/runs/run.h"

namespace splox {

// The key of the first marker in `text` that stands for a secret of the run's tenant.
std::optional<std::string> FindMarkedKey(Run& run, std::string_view text);

// What to tell the model, if its arguments hold such a marker.
std::optional<std::string> WhyMarkerIsRefused(Run& run, std::string_view arguments);

}  // namespace splox
