#pragma once

#include "importer/plan.h"

namespace splox::importer {

// Our slug for a provider that `where` names. Notes what a node needs for it.
std::string ProviderSlug(const std::string& theirs, const Place& where, Plan& plan);

// Notes that the agent cannot run until it gets a provider and a model.
void NoteMissingModel(const Place& agent, Plan& plan);

}  // namespace splox::importer
