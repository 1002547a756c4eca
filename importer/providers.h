// Maps another framework's model providers to the node's.
#pragma once

#include "importer/plan.h"

namespace splox::importer {

// Returns our slug for the provider `theirs`, which is named at `where`. Adds a note on what a node
// needs for that provider.
std::string ProviderSlug(const std::string& theirs, const Place& where, Plan& plan);

// Notes that the agent cannot run until it gets a provider and a model.
void NoteMissingModel(const Place& agent, Plan& plan);

}  // namespace splox::importer
