// Keeps shared ports apart in a browser. Their URLs differ only in the path, so they would
// otherwise have one origin. A browser on the node's own machine is redirected to TOKEN.localhost,
// a name that it resolves by itself. Where no such name can be used, pages are *confined*: each
// runs in an opaque origin of its own, without the cookies and the storage of the origin in its
// URL.
#pragma once

#include "gateway/http/exchange.h"

namespace splox::gateway {

// The first label of a Host like NAME.localhost:7071, or empty.
std::string_view LocalNameIn(std::string_view host);

// If a browser is opening a page through loopback, returns the origin that has `name` as its first
// label. Otherwise returns an empty string.
std::string LocalOriginFor(const Head& request, const std::string& name);

// These rewrite the request to a confined page's server, and its response.
void ConfineRequest(Head& request);
void ConfineResponse(const Head& request, Head& response);

// A confined page's requests are cross-origin even to its own server, so the browser sends a CORS
// preflight before some of them.
bool IsConfinedPreflight(const Head& request);
asio::awaitable<void> AnswerConfinedPreflight(Exchange& exchange);

}  // namespace splox::gateway
