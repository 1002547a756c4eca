// The tokens in the URLs that compute_download gives. Each stands for one artifact, for a while.
#pragma once

#include <string>

#include "supervisor/store/sqlite/database.h"

namespace splox {

// Returns a new token. `expires_at` is in milliseconds since 1970.
std::string AddDownloadLink(Database& database, const std::string& artifact, int64_t expires_at);

// The id of the artifact, which may have been removed since. Empty if the token is unknown or has
// expired.
std::string FindLinkedArtifact(Database& database, const std::string& token);

}  // namespace splox
