#include "guest/tools/search/findings.h"
#include "guest/tools/search/search.h"
#include "guest/tools/search/tools.h"

namespace splox::jail {

Result ComputeGlob(Call& call) {
  Search search(call, call["pattern"]);
  Findings findings(call["limit"].get<uint64_t>());
  std::string unread;
  const std::string note = search.Run({"--files"}, [&](std::string_view output) {
    unread.append(output);
    size_t at = 0;
    for (size_t end; (end = unread.find('\0', at)) != std::string::npos; at = end + 1) {
      std::string path = search.Admit({&unread[at], end - at});
      if (!path.empty()) findings.Add({std::move(path), 0}, {.is_match = true});
    }
    unread.erase(0, at);
    return true;
  });

  Result paths = Result::array();
  for (const auto& [place, line] : findings.kept()) paths.push_back(place.first);
  Result result{{"paths", std::move(paths)}, {"truncated", findings.truncated()}};
  if (const std::string message = findings.Message(note); !message.empty())
    result["message"] = message;
  return result;
}

}  // namespace splox::jail
