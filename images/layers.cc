#include "images/layers.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <mutex>

#include "base/descriptors.h"
#include "base/host_process.h"
#include "base/host_root.h"
#include "images/digest.h"

namespace splox::images {
namespace {

namespace fs = std::filesystem;

constexpr char kLayers[] = "layers-1";  // The number is the format's version.
constexpr char kDrafts[] = "drafts";
constexpr char kDiscarded[] = "discarded";
constexpr char kBytesFile[] = "bytes";

std::vector<fs::path> Children(const fs::path& directory) {
  return {fs::directory_iterator(directory), fs::directory_iterator()};
}

}  // namespace

Layers::Layers(fs::path directory)
    : directory_(std::move(directory)),
      names_(std::chrono::system_clock::now().time_since_epoch().count()) {
  for (const char* part : {kLayers, kDrafts, kDiscarded}) fs::create_directories(directory_ / part);
  // Only the owner may enter, because layers hold set-uid programs of the host's root.
  fs::permissions(directory_, fs::perms::owner_all);
  for (const fs::path& draft : Children(directory_ / kDrafts)) Discard(draft);
}

std::string Layers::IdOf(const std::string& parent, const std::string& digest) {
  const std::string chained = DigestOf(parent + " " + digest);
  return chained.substr(chained.find(':') + 1);
}

fs::path Layers::Path(const std::string& id) const { return directory_ / kLayers / id; }

uint64_t Layers::Bytes(const std::string& id) const {
  return strtoull(TryReadFile(Path(id) / kBytesFile).value_or("").c_str(), nullptr, 10);
}

std::string Layers::NewName() { return std::to_string(++names_); }

fs::path Layers::NewDraft() {
  fs::path draft = directory_ / kDrafts / NewName();
  fs::create_directory(draft);
  return draft;
}

void Layers::NoteBytes(const fs::path& draft, uint64_t bytes) {
  const Fd file = Open(draft / kBytesFile, O_WRONLY | O_CREAT, 0600);
  if (!WriteAll(file, std::to_string(bytes))) FailWithErrno("write in", draft.native());
}

void Layers::Publish(const fs::path& draft, const std::string& id) const {
  if (!Has(id)) fs::rename(draft, Path(id));
}

void Layers::Discard(const fs::path& draft) {
  std::error_code left_for_the_next_start;
  fs::rename(draft, directory_ / kDiscarded / NewName(), left_for_the_next_start);
}

uint64_t Layers::DiscardAllBut(const std::set<std::string>& ids) {
  uint64_t bytes = 0;
  for (const fs::path& layer : Children(directory_ / kLayers)) {
    if (ids.contains(layer.filename())) continue;
    bytes += Bytes(layer.filename());
    Discard(layer);
  }
  return bytes;
}

void Layers::Flush() const {
  Check(syncfs(Open(directory_, O_RDONLY)), "write out", directory_.native());
}

void Layers::FlushNames() const {
  Check(fsync(Open(directory_ / kLayers, O_RDONLY)), "write out", directory_.native());
}

void Layers::DeleteDiscarded() const {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  const std::vector<fs::path> discarded = Children(directory_ / kDiscarded);
  if (discarded.empty()) return;
  FlushNames();  // Or a power failure could bring back half a layer.
  for (const fs::path& tree : discarded) RemoveUntrustedTree(tree);
}

void DescribeOverlays(const std::vector<fs::path>& layers, const fs::path& host_tree,
                      jail::LaunchSpec& spec, const std::string& place, const fs::path& draft) {
  const auto add = [&](const char* name, const std::string& target) -> jail::Overlay& {
    jail::Overlay& overlay = *spec.add_overlays();
    overlay.set_name(name);
    overlay.set_target(target);
    overlay.set_draft(draft);
    for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
      if (fs::exists(*layer / name)) overlay.add_layers(*layer / name);
    }
    if (!host_tree.empty()) overlay.add_layers(host_tree / name);
    return overlay;
  };
  add("root", place.empty() ? "/" : place);
  // Without root, a sandbox cannot change the host's /usr.
  if (host_tree.empty() || (!draft.empty() && !IsHostRoot())) return;
  // An overlay does not see mounts inside a layer, so /usr needs one of its own.
  add("usr", place + "/usr").add_layers("/usr");
}

}  // namespace splox::images
