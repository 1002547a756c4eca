#include "supervisor/sandboxes/bad_records.h"

#include <algorithm>
#include <fstream>

#include "base/log.h"
#include "base/wording.h"
#include "rpc/local_socket.h"

namespace splox {

void ForgetBadRecords(const std::filesystem::path& state_dir) {
  std::error_code ignored;
  std::filesystem::remove(state_dir / rpc::kBadRecordsFile, ignored);
}

void NoteBadRecord(const std::filesystem::path& state_dir, const SandboxRecord& record,
                   std::string cause) {
  std::ranges::replace_if(
      cause, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  const std::string subject = "sandbox " + Quoted(record.name) + " (" + record.id + ")";
  const std::string problem = record.whole
                                  ? "cannot read the record of " + subject + ": " + cause
                                  : "cannot remove what is left of " + subject + ": " + cause;
  const char* fix = record.whole
                        ? "Its disk is kept. Restore node.db from a backup. To remove the sandbox "
                          "instead, stop the node and set `whole` to 0 in its row of the table "
                          "`sandboxes`."
                        : "Remove that cause, and restart the node, which then tries again.";
  log::Warning(problem);
  std::ofstream(state_dir / rpc::kBadRecordsFile, std::ios::app) << problem << '\t' << fix << '\n';
}

bool HasBadRecords(const std::filesystem::path& state_dir) {
  return std::filesystem::exists(state_dir / rpc::kBadRecordsFile);
}

}  // namespace splox
