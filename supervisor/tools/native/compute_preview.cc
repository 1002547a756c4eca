#include "supervisor/tools/native/compute_preview.h"

#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/percent.h"

namespace splox {
namespace {

constexpr size_t kLongestPreviewPath = 8 << 10;

// The path may have a query and a fragment, and parts that are encoded already.
constexpr std::string_view kKeptInPreviewPath = "/?#%&=+:@,;!$*";

}  // namespace

Task<ToolResult> ComputePreview(EventLoop& loop, Database& database, Shares& shares, Run& run,
                                const Json& arguments) {
  const Sandbox& sandbox = run.sandbox();
  const uint16_t port = arguments.at("port");
  Json result{{"port", port}, {"url", nullptr}, {"expires_in_seconds", nullptr}};
  if (arguments.at("revoke") == true) {
    shares.Revoke(sandbox.id(), port, Shares::Which::kPreviews);
    co_await database.Sync(loop);
    co_return ToolResult::Value(Dump(result));
  }
  std::string path = arguments.at("path");
  if (path.size() > kLongestPreviewPath) {
    co_return ToolResult::Error(error_kind::kInvalidArguments, "\"path\" is longer than 8 KiB.");
  }
  path.erase(0, path.find_first_not_of('/'));
  const int64_t seconds = arguments.at("expires_in_seconds");
  const Share share = shares.Add(sandbox.id(), port, !sandbox.identity().ephemeral,
                                 NowMilliseconds() + seconds * 1000);
  result["url"] = shares.UrlOf(share.token) + ToPercent(path, kKeptInPreviewPath);
  result["expires_in_seconds"] = seconds;
  co_return ToolResult::Value(Dump(result));
}

}  // namespace splox
