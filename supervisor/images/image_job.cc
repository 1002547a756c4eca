#include "supervisor/images/image_job.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/config_advice.h"
#include "base/json_text.h"
#include "base/names.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "images/digest.h"
#include "images/places.h"
#include "jail/protocol/layout.h"
#include "supervisor/images/variables.h"

namespace splox {
namespace {

using Step = images::UnpackRequest;

void ChangeConfig(images::Image& image, const std::string& user, const std::string& workdir) {
  Json config = ParseJson(image.config());
  if (!user.empty()) config["User"] = *image.mutable_user() = user;
  if (!workdir.empty()) config["WorkingDir"] = *image.mutable_workdir() = workdir;
  image.set_config(Dump(config));
}

}  // namespace

// Raise these with any change to what images/unpack/fit.cc adds, and to what a layer keeps of its
// archive.
constexpr char kFitting[] = "fit-3";
constexpr char kBelowAllLayers[] = "extract-2";

size_t ImageJob::CountKnownLayers(ImageStore& images, const std::vector<std::string>& digests) {
  std::string id = kBelowAllLayers;
  return std::ranges::find_if(digests,
                              [&](const std::string& digest) {
                                return !images.layers().Has(id = images::Layers::IdOf(id, digest));
                              }) -
         digests.begin();
}

ImageJob::ImageJob(const Parts& parts, std::string name, std::string source)
    : parts_(parts), record_{.name = std::move(name), .source = std::move(source)} {
  ImageStore::CheckName(record_.name);
  parts_.space.RequireReserve();
  auto cancel = kj::newPromiseAndFulfiller<void>();
  cancel_ = kj::mv(cancel.fulfiller);
  cancelled_ = cancel.promise.fork();
}

ImageJob::~ImageJob() noexcept {
  if (!drafts_.empty()) parts_.loop.Detach(kj::evalNow([this] { return CleanUp(); }));
}

kj::Promise<void> ImageJob::CleanUp() {
  for (const auto& draft : std::exchange(drafts_, {})) parts_.images.layers().Discard(draft);
  pins_.clear();
  return parts_.images.Sweep().ignoreResult();
}

void ImageJob::Import(Fd archive, const std::string& tag) {
  Begin(DoImport(std::move(archive), tag).Promise());
}

void ImageJob::Commit(const Source& source) {
  Begin(source.while_frozen([this, source](jail::Jail& jail, Fd root) {
    return DoCommit(source, kj::addRef(jail), std::move(root)).Promise();
  }));
}

void ImageJob::Receive(Unpacker::Ptr reader, const std::string& name, const images::Image& like) {
  record_.image = like;
  record_.replaced = true;
  Begin(DoReceive(std::move(reader), name).Promise());
}

void ImageJob::Upload(Fd archive) {
  UnpackStep step = Plan(Step::UPLOAD);
  step.input = std::move(archive);
  Begin(AddLayer(std::move(step)).Promise());
}

void ImageJob::Place(const images::Image& base, const images::Image& from,
                     const images::Placement& placement) {
  StartFrom(base);
  UnpackStep step = Plan(Step::PLACE);
  *step.request.mutable_placement() = placement;
  for (const std::string& id : from.layers()) {
    pins_.push_back(parts_.images.Pin(id));
    step.source.push_back(parts_.images.layers().Path(id));
  }
  step.host_tree_of_source = HostTreeOf(from);
  Begin(AddLayer(std::move(step)).Promise());
}

void ImageJob::Finish(const images::Image& built, const std::string& config) {
  if (config.empty() || config.size() > images::kLargestConfig)
    Fail("an image's config is JSON of at most 2 MiB");
  StartFrom(built);
  for (const images::Image::Step& step : built.steps())
    pins_.push_back(parts_.images.Pin(step.layer()));
  Begin(Fit(config).Promise());
}

void ImageJob::StartFrom(const images::Image& base) {
  if (base.layers_size() >= images::kMostLayers) Fail("its image has 256 layers already");
  record_.image = base;
  for (const std::string& id : base.layers()) Stack(id, {}, 0);
}

std::filesystem::path ImageJob::HostTreeOf(const images::Image& image) const {
  return image.on_host() ? parts_.images.host().Tree(images::HostImage::Version()) : "";
}

Task<void> ImageJob::AddLayer(UnpackStep step) {
  const std::filesystem::path draft = step.draft;
  const images::Unpacked done = co_await Run(std::move(step));
  Stack(NextId(RandomId(16)), draft, done.bytes());
}

// The work is never dropped midway, because its jails must end before their drafts are deleted.
void ImageJob::Begin(kj::Promise<void> work) {
  unpacked_ = Conclude(kj::mv(work)).Promise().fork();
  parts_.loop.Detach(
      unpacked_.addBranch().catch_([](kj::Exception&&) {}).attach(shared_from_this()));
}

Task<void> ImageJob::Conclude(kj::Promise<void> work) {
  std::string failure;
  try {
    co_return co_await work;
  } catch (...) {
    failure = CurrentFailure();
  }
  co_await CleanUp();
  if (record_.source.empty()) Fail(failure);
  Fail("cannot make the image " + Quoted(record_.name) + " from " + record_.source + ": " +
       failure);
}

Task<void> ImageJob::DoImport(Fd archive, std::string tag) {
  progress_ = {"Unpacking"};
  UnpackStep first = Plan(Step::SOURCE);
  first.input = std::move(archive);
  first.request.set_tag(tag);
  const std::filesystem::path source = first.draft;
  const images::Unpacked found = co_await Run(std::move(first));
  if (!found.holds_image()) Stack(NextId(found.digest()), source, found.bytes());

  for (int i = 0; i < found.layers_size(); ++i) {
    const std::string step = kj::str("Layer ", i + 1, " of ", found.layers_size()).cStr();
    co_await ImportLayer(found.layers(i), source, step);
  }
  co_await Fit(found.config());
}

Task<void> ImageJob::Fit(std::string config) {
  UnpackStep last = Plan(Step::FIT);
  last.request.set_config(config);
  const std::filesystem::path fitting = last.draft;
  const images::Unpacked fitted = co_await Run(std::move(last));
  images::Image image = fitted.image();
  if (const auto problem = FindProblem(VariablesOf(image))) Fail(*problem);
  image.set_on_host(record_.image.on_host());
  image.set_has_tmp(image.has_tmp() && image.has_config());
  image.set_ends_in_fit(true);
  *image.mutable_steps() = record_.image.steps();
  record_.image = std::move(image);
  Stack(NextId(kFitting + std::string(config.empty() ? "" : " with config")), fitting,
        fitted.bytes());
}

Task<void> ImageJob::ImportLayer(images::Blob blob, std::filesystem::path source,
                                 std::string step) {
  const std::string id = NextId(blob.digest());
  if (parts_.images.layers().Has(id)) co_return Stack(id, {}, 0);
  progress_ = {step, 0, blob.bytes()};
  UnpackStep planned = Plan(Step::LAYER);
  planned.source = {std::move(source)};
  planned.request.set_blob(blob.path());
  const std::filesystem::path draft = planned.draft;
  try {
    const images::Unpacked done = co_await Run(std::move(planned));
    if (done.digest() != blob.digest()) Fail("it is damaged: it does not match its digest");
    Stack(id, draft, done.bytes());
  } catch (...) {
    Fail("l" + step.substr(1) + ": " + CurrentFailure());
  }
}

Task<void> ImageJob::DoCommit(Source source, kj::Own<jail::Jail> jail, Fd root) {
  progress_ = {"Copying changes"};
  images::Image& image = record_.image;
  StartFrom(parts_.images.Get(source.image_id));
  image.clear_ends_in_fit();
  image.clear_steps();
  if (image.has_config()) ChangeConfig(image, source.user, source.workdir);

  UnpackStep step = Plan(Step::COPY);
  step.input = std::move(root);
  step.ids = jail->ids();
  std::set<std::string> own_mounts{jail::kHome};
  if (image.on_host()) step.host_tree = parts_.images.host().Tree(jail->facts().host_version());
  if (image.on_host() && !parts_.ids.shared()) own_mounts.insert("/usr");
  for (const std::string& target : source.mount_targets) own_mounts.erase(target);
  step.request.mutable_mounts()->Add(own_mounts.begin(), own_mounts.end());
  step.request.mutable_left_out()->Add(source.left_out.begin(), source.left_out.end());
  const std::filesystem::path draft = step.draft;
  const images::Unpacked done = co_await Run(std::move(step));
  image.set_has_home(done.image().has_home());
  image.set_passwd(done.image().passwd());
  image.set_group(done.image().group());
  *image.mutable_homes() = done.image().homes();
  Stack(NextId(RandomId(16)), draft, done.bytes());
}

Task<void> ImageJob::DoReceive(Unpacker::Ptr reader, std::string name) {
  if (const auto problem = FindProblem(VariablesOf(record_.image))) Fail(*problem);
  UnpackStep step = Plan(Step::READ_PART);
  step.reader = std::move(reader);
  step.request.set_name(name);
  step.request.set_place(images::kDraftPlace);
  const std::filesystem::path draft = step.draft;
  const images::Unpacked done = co_await Run(std::move(step));
  Stack(NextId((record_.image.on_host() ? "part on host " : "part ") + done.digest()), draft,
        done.bytes());
}

UnpackStep ImageJob::Plan(images::UnpackRequest::Step kind) {
  UnpackStep step{.draft = drafts_.emplace_back(parts_.images.layers().NewDraft()),
                  .on_progress = [this](uint64_t bytes) { progress_.bytes = bytes; }};
  step.request.set_step(kind);
  step.host_tree = HostTreeOf(record_.image);
  for (const Layer& layer : layers_) step.below.push_back(layer.path);
  return step;
}

Task<images::Unpacked> ImageJob::Run(UnpackStep step) {
  uint64_t allowed = parts_.config.image_limit;
  for (const Layer& layer : layers_) allowed -= std::min(allowed, layer.draft_bytes.value_or(0));
  const bool is_quota_less = quota_ && quota_->first < allowed;
  if (is_quota_less) allowed = quota_->first;
  const uint64_t free = parts_.space.RoomBytes();
  const uint64_t room = free - std::min(free, parts_.config.reserve);
  step.request.set_most_bytes(std::min(allowed, room));
  try {
    const images::Unpacked done =
        co_await parts_.unpackers.Unpack(std::move(step), cancelled_.addBranch());
    for (const std::string& warning : done.warnings()) warnings_.insert(ValidText(warning));
    co_return done;
  } catch (...) {
    if (CurrentFailure() != images::kTooLarge) throw;
  }
  if (room < allowed) {
    Fail("it needs more than the " + FormatSize(room) +
         " that the node's store has free beyond its reserve.");
  }
  if (is_quota_less) Fail(quota_->second);
  Fail("it expands to more than " + FormatSize(parts_.config.image_limit) +
       ". The operator can raise image_limit in [node]." + kReloadAdvice);
}

std::string ImageJob::NextId(const std::string& digest) const {
  return images::Layers::IdOf(layers_.empty() ? kBelowAllLayers : layers_.back().id, digest);
}

void ImageJob::Stack(const std::string& id, const std::filesystem::path& draft, uint64_t bytes) {
  pins_.push_back(parts_.images.Pin(id));
  if (parts_.images.layers().Has(id)) {
    layers_.push_back({id, parts_.images.layers().Path(id)});
  } else {
    images::Layers::NoteBytes(draft, bytes);
    layers_.push_back({id, draft, bytes});
  }
}

Task<std::string> ImageJob::KeepLayer() {
  const auto self = shared_from_this();
  if (std::exchange(keeping_, true)) Fail("a step can be kept only once");
  co_await WhenUnpacked();
  parts_.images.layers().Publish(layers_.back().path, layers_.back().id);
  drafts_.clear();
  co_return layers_.back().id;
}

// To survive a power failure, the layers' contents are flushed first, then their names, and the
// image's record last.
Task<ImageRecord> ImageJob::Keep() {
  const auto self = shared_from_this();
  if (std::exchange(keeping_, true)) Fail("an image can be kept only once");
  co_await WhenUnpacked();
  progress_ = {"Writing out"};
  images::Layers& store = parts_.images.layers();
  const auto is_draft = [](const Layer& layer) { return layer.draft_bytes.has_value(); };
  const auto is_new = [this](auto& step) {
    return parts_.images.FindStep(step.key()) != step.layer();
  };
  if (std::ranges::any_of(layers_, is_draft) ||
      std::ranges::any_of(record_.image.steps(), is_new)) {
    auto flush = [&store] { store.Flush(); };
    co_await parts_.loop.OnThread(std::move(flush));
  }
  images::Image& image = record_.image;
  image.clear_id();
  image.clear_layers();
  for (const Layer& layer : layers_) {
    store.Publish(layer.path, layer.id);
    image.add_layers(layer.id);
  }
  auto flush_names = [&store] { store.FlushNames(); };
  co_await parts_.loop.OnThread(std::move(flush_names));
  images::Image content = image;
  content.clear_steps();
  image.set_id(images::DigestOf(content.SerializeAsString()));
  record_.created_at = NowMilliseconds();
  parts_.images.Add(record_);
  parts_.loop.Detach(CleanUp());
  co_await parts_.database.Sync(parts_.loop);
  co_return record_;
}

}  // namespace splox
