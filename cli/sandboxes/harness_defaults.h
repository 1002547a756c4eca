// Reads a harness's sandbox.toml for the node to parse, and reads the mistakes that the node
// reports in it.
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
  uint32_t line;  // Zero if the mistake has no line.
  std::string message;
};

// Returns the mistakes that a refusal lists, or none if the refusal has another cause.
std::vector<DefaultsMistake> MistakesInDefaults(std::string_view refusal);

}  // namespace splox::cli
