// The windows and prices of hosted models, as a public catalogue had them when the node was built.
#pragma once

#include <string_view>

#include "loop/providers/facts.h"

namespace splox::loop {

// `provider` is a name in the config. Nothing is known of a model that the catalogue lacks.
ModelFacts LookUpInCatalogue(std::string_view provider, std::string_view model);

}  // namespace splox::loop
