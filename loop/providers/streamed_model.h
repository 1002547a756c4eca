// Asks a model over HTTP with server-sent events. It sends the request, detects stalls and retries,
// for any dialect.
#pragma once

#include "loop/providers/model.h"

namespace splox::loop {

std::unique_ptr<Model> OpenStreamedModel(HttpClient& http, Provider provider, Dialect dialect);

}  // namespace splox::loop
