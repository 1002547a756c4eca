#include "cli/images/known_layers.h"

#include <fcntl.h>

#include <algorithm>

#include "base/descriptors.h"
#include "cli/json_line.h"
#include "cli/program.h"
#include "cli/sandboxes/choice.h"

namespace splox::cli {
namespace {

constexpr int kInspectTimeoutMs = 30'000;

Json InspectInRegistry(const ImageSource& source, bool wants_config) {
  std::vector<std::string> argv = source.inspect;
  if (wants_config) argv.emplace_back("--config");
  argv.push_back(source.reference);
  return exact::ParseJson(Program(std::move(argv)).Run(kInspectTimeoutMs));
}

// Returns the digests of the blobs, as the registry has them.
std::vector<std::string> FindKnownBlobs(Connection& connection, const ImageSource& source) {
  const std::vector<std::string> digests =
      InspectInRegistry(source, true).at("rootfs").at("diff_ids");
  auto request = connection.node().knownLayersRequest();
  CopyTexts(digests, request.initDigests(digests.size()));
  const size_t count = connection.Wait(request.send()).getCount();
  if (count == 0) return {};
  const std::vector<std::string> blobs = InspectInRegistry(source, false).at("Layers");
  if (blobs.size() != digests.size()) return {};
  const auto end = blobs.begin() + static_cast<ptrdiff_t>(count);
  std::vector<std::string> known(blobs.begin(), end);
  // An image may have the same blob again, further up.
  std::erase_if(known, [&](const std::string& blob) {
    return std::find(end, blobs.end(), blob) != blobs.end();
  });
  return known;
}

}  // namespace

void StandInForKnownLayers(Connection& connection, const ImageSource& source,
                           const std::filesystem::path& layout) {
  std::vector<std::string> known;
  kj::runCatchingExceptions([&] { known = FindKnownBlobs(connection, source); });
  const std::filesystem::path blobs = layout / "blobs/sha256";
  for (const std::string& blob : known) {
    const std::string digits = blob.substr(blob.find(':') + 1);
    if (!blob.starts_with("sha256:") || digits.find_first_not_of("0123456789abcdef") != digits.npos)
      continue;
    std::filesystem::create_directories(blobs);
    Open(blobs / digits, O_WRONLY | O_CREAT, 0600);
  }
}

}  // namespace splox::cli
