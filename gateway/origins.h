// Keeps shared ports apart in a browser, where their URLs differ only in the path.
//
// A browser on the node's own machine is sent on to TOKEN.localhost, a name that it resolves by
// itself. Where no name is to be had, pages are *confined*: each runs in a nameless
// origin of its own, without the cookies and the storage of the origin in its URL.
#pragma once

#include "gateway/http/exchange.h"

namespace splox::gateway {

// The first label of a Host like NAME.localhost:7071, or empty.
std::string_view LocalNameIn(std::string_view host);

// The origin with `name` for a browser that is opening a page by the loopback. Otherwise empty.
std::string LocalOriginFor(const Head& request, const std::string& name);

// These rewrite what a confined page's server is asked, and what it answers.
void ConfineRequest(Head& request);
void ConfineResponse(const Head& request, Head& response);

// A confined page is a stranger even to its own server, so its browser asks before some requests.
bool IsConfinedPreflight(const Head& request);
asio::awaitable<void> AnswerConfinedPreflight(Exchange& exchange);

}  // namespace splox::gateway
