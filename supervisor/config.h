// The operator's TOML file. docs/configuration.md describes every key.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace splox {

// The bounds of a sandbox's limits, for the defaults here and for a spec alike.
inline constexpr uint64_t kLeastBytes = 16 << 20, kMostBytes = 4ULL << 40;
inline constexpr double kLeastCpus = 0.01, kMostCpus = 4096;
inline constexpr uint32_t kLeastPids = 8, kMostPids = 1 << 22;

struct ProviderConfig {
  std::string api;
  std::string base_url;
  std::string api_key_env;
  std::filesystem::path api_key_file;
  std::filesystem::path file;
  double stall_timeout = 300;
  uint32_t max_attempts = 5;
};

struct Config {
  std::filesystem::path path;  // Empty if there is no file.

  // [node]
  std::string name;
  std::optional<gid_t> group;
  uint32_t pool = 4;
  uint32_t first_id = 0x70000000;  // Above what systemd and useradd hand out, and below 2^31.
  uint32_t id_ranges = 4094;
  double tool_timeout = 120;

  // [sandbox]
  uint64_t memory = 2ULL << 30;
  double cpus = 0;
  uint32_t pids = 1024;
  uint64_t disk = 10ULL << 30;

  std::map<std::string, ProviderConfig> providers;
  std::map<std::string, ProviderConfig> endpoints;
};

// With an empty path, reads /etc/splox-node/config.toml if it exists. Errors name file and line.
Config LoadConfig(std::filesystem::path path);

// Up to the limit, and without a byte order mark.
std::string ReadOperatorFile(const std::filesystem::path& path);

}  // namespace splox
