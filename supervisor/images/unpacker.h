// The supervisor's side of splox-unpack, which reads and writes archives and layers, and compares
// disks.
#pragma once

#include <functional>

#include "images/image.pb.h"
#include "jail/host/command.h"
#include "supervisor/images/scratch_jail.h"
#include "supervisor/tenants/grants.h"

namespace splox {

// One splox-unpack process, in a jail that holds none of the node's state.
class Unpacker {
 public:
  using Ptr = std::shared_ptr<Unpacker>;
  using OnReport = std::function<kj::Promise<void>(const images::UnpackReport&)>;

  Unpacker(ScratchJail::Ptr jail, Fd input, Fd output);
  ~Unpacker() noexcept = default;

  // The unpacker's user ids. A jail whose files it reads or writes must have the same ones.
  const jail::IdRanges::Claim& ids() { return jail_->jail().ids(); }

  // Sends a request, and waits for its answer. Only one request may be under way at a time.
  // `on_report` is called with each report that comes before the answer.
  Task<images::Unpacked> Ask(images::UnpackRequest request, std::vector<Fd> attached,
                             OnReport on_report = nullptr);

  // Works like Ask(), and attaches the root directories of the jails in `trees`.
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
  std::vector<std::filesystem::path> below;   // Layers, bottom first.
  std::filesystem::path host_tree;            // Set if the layers lie on the `host` image.
  std::vector<std::filesystem::path> source;  // The layers to show at kSourcePlace.
  std::filesystem::path host_tree_of_source;
  Fd input;
  jail::IdRanges::Claim ids;
  Unpacker::Ptr reader;  // If set, this unpacker takes the step, and no new one starts.
  std::function<void(uint64_t)> on_progress;
};

// Starts splox-unpack in scratch jails.
class Unpackers {
 public:
  // `program` is the path of splox-unpack.
  Unpackers(Tenants& tenants, const ImageStore& images, ScratchJails& jails,
            std::filesystem::path program)
      : tenants_(tenants), images_(images), jails_(jails), program_(std::move(program)) {}

  // Starts an unpacker. `input` and `output` become its standard streams, and may be empty. A
  // tenant may have only a few unpackers at a time.
  kj::Promise<Unpacker::Ptr> Start(const std::string& tenant, Fd input, Fd output);

  // Takes the step in a new jail that has the step's directories, and then ends that jail. If
  // `cancel` resolves, the step fails soon after.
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
