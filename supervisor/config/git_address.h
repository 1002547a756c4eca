// Where a repository is: an http or https URL, or an absolute path on the node's host.
#pragma once

#include <string>
#include <string_view>

namespace splox::git {

// In the one spelling that addresses are compared in. Fails on whatever a server or git could read
// as another place than it seems, and never repeats the text, which may hold a password.
std::string NormalAddress(std::string_view text);

inline bool IsLocal(std::string_view address) { return address.starts_with('/'); }

// For normal addresses. A prefix ends only between the parts of a path.
bool IsBelow(const std::string& address, const std::string& prefix);

// For normal addresses. Servers answer to a repository's name with or without ".git".
bool IsSame(std::string_view a, std::string_view b);

}  // namespace splox::git
