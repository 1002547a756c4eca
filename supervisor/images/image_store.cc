#include "supervisor/images/image_store.h"

#include <algorithm>

#include "base/errors.h"
#include "base/names.h"
#include "base/wording.h"
#include "rpc/image_name.h"

namespace splox {

ImageStore::ImageStore(EventLoop& loop, Store& store, const std::filesystem::path& state_dir)
    : loop_(loop),
      database_(store.database()),
      host_(state_dir / "host-image"),
      layers_(state_dir / "images") {
  only_host_.set_on_host(true);
  Load();
  loop_.Detach(Sweep().ignoreResult());
}

void ImageStore::Load() {
  records_ = ReadImageRecords(database_);
  steps_.clear();
  // The newest step of a key counts, as after a build without the cache.
  std::multimap<int64_t, const images::Image*> by_age;
  for (const ImageRecord& record : records_) by_age.emplace(record.created_at, &record.image);
  for (const auto& [time, image] : by_age) {
    for (const images::Image::Step& step : image->steps()) steps_[step.key()] = step.layer();
  }
}

void ImageStore::CheckName(const std::string& name) {
  if (!rpc::IsImageName(name)) Fail(Quoted(name) + rpc::kNoImageName);
  if (name == images::HostImage::kName) Fail("the image \"host\" is built in, and always stays.");
}

std::string ImageStore::NameFor(const std::string& given) const { return FindName(given, nullptr); }

std::string ImageStore::NameFor(const std::string& given, const Grants& grants) const {
  return FindName(given, &grants);
}

std::string ImageStore::FindName(const std::string& given, const Grants* grants) const {
  constexpr size_t kShortestId = 12;
  if (given.empty() || given == images::HostImage::kName) return given;
  const std::string digits = given.substr(given.starts_with("sha256:") ? given.find(':') + 1 : 0);
  const std::string own = grants == nullptr || grants->tenant.empty() ? "" : "@" + grants->tenant;
  const std::function<bool(const ImageRecord&)> ways[] = {
      [&](auto& record) {
        return !own.empty() && record.name.ends_with(own) &&
               rpc::ShortImageName(record.name.substr(0, record.name.rfind('@'))) ==
                   rpc::ShortImageName(given);
      },
      [&](auto& record) { return record.name == given; },
      [&](auto& record) { return rpc::ShortImageName(record.name) == rpc::ShortImageName(given); },
      [&](auto& record) {
        return digits.size() >= kShortestId && record.image.id().starts_with("sha256:" + digits);
      }};
  for (const auto& is_meant : ways) {
    for (const ImageRecord& record : records_) {
      if (!record.replaced && is_meant(record) &&
          (grants == nullptr || grants->HasImage(record.name)))
        return record.name;
    }
  }
  return given;
}

std::string ImageStore::IdOf(const std::string& given) const {
  const std::string name = NameFor(given);
  if (name == images::HostImage::kName) return "";
  std::vector<std::string> names{images::HostImage::kName};
  for (const ImageRecord& record : records_) {
    if (record.replaced) continue;
    if (record.name == name) return record.image.id();
    if (rpc::BuilderOfImage(record.name).empty()) names.push_back(record.name);
  }
  Fail("there is no image " + Quoted(name) + "." + Suggestion(name, names) +
       " `splox-node image list` shows them all, and `splox-node image --help` how to add one.");
}

const images::Image& ImageStore::Get(const std::string& id) const {
  if (id.empty()) return only_host_;
  for (const ImageRecord& record : records_) {
    if (record.image.id() == id) return record.image;
  }
  if (const auto lent = lent_.find(id); lent != lent_.end()) return lent->second;
  Fail("the image has been removed");
}

uint64_t ImageStore::BytesOf(const images::Image& image) const {
  uint64_t bytes = 0;
  for (const std::string& layer : image.layers()) bytes += layers_.Bytes(layer);
  return bytes;
}

void ImageStore::Describe(const images::Image& image, jail::LaunchSpec& spec) const {
  std::vector<std::filesystem::path> paths;
  for (const std::string& layer : image.layers()) {
    if (!layers_.Has(layer))
      Fail("the image has lost " + layers_.Path(layer).string() + ". Import it again.");
    paths.push_back(layers_.Path(layer));
  }
  if (image.on_host()) spec.set_host_version(images::HostImage::Version());
  images::DescribeOverlays(paths, image.on_host() ? host_.Tree(spec.host_version()) : "", spec);
  spec.set_home_in_root(image.has_home());
  spec.set_tmp_in_root(image.has_tmp());
}

void ImageStore::Add(const ImageRecord& record) {
  AddImageRecord(database_, record);
  Load();
}

void ImageStore::Remove(const ImageRecord& record) {
  DeleteImageRecord(database_, record);
  ++removals_;
  Load();
}

std::shared_ptr<void> ImageStore::Lend(const images::Image& image) {
  lent_[image.id()] = image;
  return {nullptr, [this, id = image.id()](void*) { lent_.erase(id); }};
}

std::string ImageStore::FindStep(const std::string& key) const {
  const auto found = steps_.find(key);
  return found != steps_.end() && layers_.Has(found->second) ? found->second : "";
}

std::shared_ptr<void> ImageStore::Pin(const std::string& layer) {
  return {nullptr, [this, entry = pinned_.insert(layer)](void*) { pinned_.erase(entry); }};
}

kj::Promise<uint64_t> ImageStore::Sweep() {
  if (flushed_removals_ < removals_) {
    return database_.Sync(loop_).then([this, flushed = removals_] {
      flushed_removals_ = std::max(flushed_removals_, flushed);
      return Sweep();
    });
  }
  std::set<std::string> kept(pinned_.begin(), pinned_.end());
  for (const ImageRecord& record : records_) {
    kept.insert(record.image.layers().begin(), record.image.layers().end());
    for (const images::Image::Step& step : record.image.steps()) kept.insert(step.layer());
  }
  const uint64_t bytes = layers_.DiscardAllBut(kept);
  return loop_.OnThread([this] { layers_.DeleteDiscarded(); }).then([bytes] { return bytes; });
}

}  // namespace splox
