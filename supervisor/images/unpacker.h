// The supervisor's side of splox-unpack, which reads and writes archives and layers, and compares
// disks.
#pragma once

#include <functional>

#include "images/image.pb.h"
#include "jail/host/command.h"
#include "supervisor/images/scratch_jail.h"
#include "supervisor/tenants/grants.h"

namespace splox {

// splox-unpack, in a jail that has nothing of the node's.
class Unpacker {
 public:
  using Ptr = std::shared_ptr<Unpacker>;
  using OnReport = std::function<kj::Promise<void>(const images::UnpackReport&)>;

  Unpacker(ScratchJail::Ptr jail, Fd input, Fd output);
  ~Unpacker() noexcept = default;

  // For the sandboxes whose files it is to read or write.
  const jail::IdRanges::Claim& ids() { return jail_->jail().ids(); }

  // One at a time. `on_report` hears what comes before the answer.
  Task<images::Unpacked> Ask(images::UnpackRequest request, std::vector<Fd> attached,
                             OnReport on_report = nullptr);

  // The same with the trees of these sandboxes attached.
  Task<images::Unpacked> AskAbout(images::UnpackRequest request,
                                  std::vector<ScratchJail::Ptr> trees,
                                  OnReport on_report = nullptr);

 private:
  ScratchJail::Ptr jail_;
  std::optional<jail::FrameStream> frames_;
  std::optional<jail::Command> command_;
};

struct UnpackStep {
  images::UnpackRequest request;
  std::filesystem::path draft;
  std::vector<std::filesystem::path> below;  // Layers, bottom first.
  std::filesystem::path host_tree;           // If they lie on the `host` image.
  std::filesystem::path source;              // The draft that holds the blobs.
  Fd input;
  jail::IdRanges::Claim ids;
  Unpacker::Ptr reader;  // If set, it takes the step, and not a new one.
  std::function<void(uint64_t)> on_progress;
};

// Starts splox-unpack in scratch jails.
class Unpackers {
 public:
  // `program` is splox-unpack.
  Unpackers(Tenants& tenants, const ImageStore& images, ScratchJails& jails,
            std::filesystem::path program)
      : tenants_(tenants), images_(images), jails_(jails), program_(std::move(program)) {}

  // Its standard input and output may be null. A tenant has only a few at a time.
  kj::Promise<Unpacker::Ptr> Start(const std::string& tenant, Fd input, Fd output);

  // Takes a step in a jail that has those directories, and ends that. If `cancel` resolves, it
  // fails soon after.
  Task<images::Unpacked> Unpack(UnpackStep step, kj::Promise<void> cancel);

 private:
  jail::JailRequest Plan(jail::IdRanges::Claim ids) const;
  jail::JailRequest PlanStep(const UnpackStep& step) const;

  Tenants& tenants_;
  const ImageStore& images_;
  ScratchJails& jails_;
  const std::filesystem::path program_;
};

}  // namespace splox
