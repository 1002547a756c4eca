#include "guest/tools/processes.h"

#include <algorithm>

#include "base/descriptors.h"
#include "jail/process_table.h"

namespace splox::jail {

Result HasProcesses(Call& /*call*/) {
  return std::ranges::any_of(ProcessesByParent(), [](const auto& entry) {
    const std::string path = "/proc/" + std::to_string(entry.second.pid) + "/cmdline";
    const std::string line = TryReadFile(path).value_or("");
    return !line.empty() && !line.starts_with("splox-jail") &&
           line.find("/run/splox/python/splox_host/") == std::string::npos;
  });
}

}  // namespace splox::jail
