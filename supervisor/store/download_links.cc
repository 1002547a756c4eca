#include "supervisor/store/download_links.h"

#include "base/clock.h"
#include "base/names.h"

namespace splox {

std::string AddDownloadLink(Database& database, const std::string& artifact, int64_t expires_at) {
  std::string token = RandomId(16);
  database.Transact(Database::Commit::kWritten, [&] {
    database.Run("DELETE FROM download_links WHERE expires_at <= ?", {NowMilliseconds()});
    database.Run("INSERT INTO download_links VALUES (?, ?, ?)", {token, artifact, expires_at});
  });
  return token;
}

std::string FindLinkedArtifact(Database& database, const std::string& token) {
  std::string artifact;
  database.Run("SELECT artifact FROM download_links WHERE token = ? AND expires_at > ?",
               {token, NowMilliseconds()}, [&](auto& row) { artifact = row.Text(0); });
  return artifact;
}

}  // namespace splox
