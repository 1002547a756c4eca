#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "base/log.h"

namespace splox::log {
namespace {

spdlog::level::level_enum ToSpdlog(Level level) {
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::info, spdlog::level::warn,
                                                   spdlog::level::err};
  return kLevels[static_cast<int>(level)];
}

}  // namespace

void Start(std::string_view program) {
  spdlog::set_default_logger(spdlog::stderr_color_mt(std::string(program)));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %n %^%l%$: %v");
  SetSink([](Level level, std::string_view line) { spdlog::log(ToSpdlog(level), line); });
}

}  // namespace splox::log
