// What a sandbox refuses on purpose. Programs report such a refusal in their own words, so it is
// recognised in their error output, and the command's result then names the cause and the way out.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace splox::jail {

// A set of these is their bits. They pass between versions of the node, so none ever changes.
enum Refusal : uint32_t {
  kForeignCalls = 1 << 0,
  kLargeIds = 1 << 1,
  kNamespaces = 1 << 2,
  kTracing = 1 << 3,
  kSetIdOnHost = 1 << 4,
  kDevicesAndFileCapabilities = 1 << 5,
  kKernelInterfaces = 1 << 6,
};

uint32_t FindRefusals(std::string_view errors);

// One message for each.
std::vector<std::string> ExplainRefusals(uint32_t refusals);

}  // namespace splox::jail
