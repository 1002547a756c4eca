// A model behind HTTP and server-sent events: sending, stalls and retries, for any dialect.
#pragma once

#include "loop/providers/model.h"

namespace splox::loop {

std::unique_ptr<Model> OpenStreamedModel(HttpClient& http, Provider provider, Dialect dialect);

}  // namespace splox::loop
