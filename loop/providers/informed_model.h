// Adds to a model what the node knows of it: its facts, and the cost of each reply.
#pragma once

#include "loop/providers/model.h"

namespace splox::loop {

// The config's [models] comes first, then what the server says, and then the catalogue.
std::unique_ptr<Model> WithFacts(std::unique_ptr<Model> model, HttpClient& http, Provider provider);

}  // namespace splox::loop
