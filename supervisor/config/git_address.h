// Normalizes and compares the addresses of git repositories. An address is an http or https URL, or
// an absolute path on the node's host.
#pragma once

#include <string>
#include <string_view>

namespace splox::git {

// Returns the canonical spelling, in which addresses are compared. Fails for an address that git or
// a server could resolve to another place than it appears to name. The error never quotes the
// address, which may contain a password.
std::string NormalAddress(std::string_view text);

inline bool IsLocal(std::string_view address) { return address.starts_with('/'); }

// Takes normalized addresses. The prefix must match whole components of the path.
bool IsBelow(const std::string& address, const std::string& prefix);

// Takes normalized addresses. A final ".git" is ignored, because servers accept both forms.
bool IsSame(std::string_view a, std::string_view b);

}  // namespace splox::git
