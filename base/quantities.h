// Sizes and durations as people write them, in flags and in the config.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace splox {

// Bytes, from "4096", "1.5g", "512M", "512Mi", "512MB" or "512 MiB". Every unit is a power of 1024.
std::optional<uint64_t> ParseSize(std::string_view text);

// From "90", "250ms", "1.5s", "30m", "2h" or "7d".
std::optional<double> ParseSeconds(std::string_view text);

// Such as "512 MiB" or "1.5 GiB", to one decimal.
std::string FormatSize(uint64_t bytes);

}  // namespace splox
