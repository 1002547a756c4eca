// The CLI's part in a harness's sandbox.toml, which the node parses.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace splox::cli {

// Empty if the harness has none.
std::string ReadHarnessDefaults(const std::filesystem::path& harness);

struct DefaultsMistake {
  uint32_t line;  // Zero if it has none.
  std::string message;
};

// Those that a refusal lists. None if it has another cause.
std::vector<DefaultsMistake> MistakesInDefaults(std::string_view refusal);

}  // namespace splox::cli
