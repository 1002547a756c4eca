// splox-unpack reads and writes untrusted archives and trees for the supervisor, in a throw-away
// sandbox. images/image.proto has its protocol.
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <future>
#include <optional>

#include "base/descriptors.h"
#include "images/places.h"
#include "images/unpack/changes.h"
#include "images/unpack/copy.h"
#include "images/unpack/extract.h"
#include "images/unpack/fit.h"
#include "images/unpack/manifest.h"
#include "images/unpack/packer.h"
#include "images/unpack/place.h"
#include "jail/protocol/framing.h"

namespace splox::images {
namespace {

constexpr int kSupervisor = 3;
constexpr std::chrono::milliseconds kProgressInterval(100);

std::string ExtractFrom(Fd input, Ending ending, const UnpackRequest& request, Draft& draft,
                        std::atomic<uint64_t>& progress) {
  Decoder& stream = Decoder::Start(std::move(input), request.most_bytes(), progress);
  Extract(stream, ending, draft);
  return stream.digest();
}

Fd OpenBlob(const std::string& path) {
  return CheckFd(TryOpenInRoot(Open(kSourcePlace, O_PATH), path, O_RDONLY).release(), "read", path);
}

Fd ReceiveRoot(int socket) {
  UnpackRequest empty;
  std::vector<Fd> attached;
  if (!jail::ReceiveFrame(socket, empty, attached) || attached.size() != 1) {
    Fail("the sandbox did not hand over its files");
  }
  return std::move(attached[0]);
}

void Conclude(Draft& draft, Unpacked& done) {
  for (const std::string& warning : draft.Finish()) done.add_warnings(warning);
  done.set_bytes(draft.bytes());
}

class Session {
 public:
  void Serve() {
    while (attached_.clear(), jail::ReceiveFrame(kSupervisor, request_, attached_)) {
      auto last = std::async(std::launch::async, &Session::Attempt, this);
      while (last.wait_for(kProgressInterval) == std::future_status::timeout) {
        UnpackReport report;
        report.set_progress(progress_);
        Send(report);
      }
      Send(last.get());
    }
  }

 private:
  // KJ's exceptions may not pass to another thread.
  UnpackReport Attempt() {
    UnpackReport report;
    try {
      const UnpackRequest::Step step = request_.step();
      Unpacked& done = *report.mutable_done();
      if (step <= UnpackRequest::PLACE) MakeLayer(done);
      if (step == UnpackRequest::COMPARE) Compare();
      if (step >= UnpackRequest::PACK_MEMBER && step <= UnpackRequest::PACK_END) Pack();
      if (step >= UnpackRequest::READ_MEMBER) Read(done);
    } catch (...) {
      report.set_failure(CurrentFailure());
    }
    return report;
  }

  void MakeLayer(Unpacked& done) {
    Draft draft(Open(kDraftPlace, O_RDONLY), Draft::Kind::kLayer, request_.most_bytes());
    switch (request_.step()) {
      case UnpackRequest::SOURCE:
        done.set_digest(ExtractFrom(Fd(STDIN_FILENO), Ending::kMarked, request_, draft, progress_));
        FindImage(draft.root(), request_.tag(), done);
        break;
      case UnpackRequest::LAYER:
        done.set_digest(
            ExtractFrom(OpenBlob(request_.blob()), Ending::kDigested, request_, draft, progress_));
        break;
      case UnpackRequest::FIT:
        if (!request_.config().empty()) ReadConfig(request_.config(), *done.mutable_image());
        Fit(draft, done.image().has_config() && getuid() == 0);
        Survey(draft, done);
        break;
      case UnpackRequest::UPLOAD: {
        TarReader tar(Decoder::Start(Fd(STDIN_FILENO), request_.most_bytes(), progress_),
                      Ending::kMarked);
        ExtractBelow(tar, "", draft);
        tar.Finish();
        break;
      }
      case UnpackRequest::PLACE:
        PlaceFiles(Open(kSourcePlace, O_PATH), request_.placement(), draft, progress_);
        break;
      default:
        CopyChanges(ReceiveRoot(STDIN_FILENO), request_, draft, progress_);
        Survey(draft, done);
    }
    Conclude(draft, done);
  }

  void Compare() {
    FindChanges(ReceiveRoot(attached_.at(0)), ReceiveRoot(attached_.at(1)), request_,
                [this](Changes changes) {
                  UnpackReport report;
                  *report.mutable_changes() = std::move(changes);
                  Send(report);
                });
  }

  void Pack() {
    if (!packer_) packer_.emplace();
    if (request_.step() == UnpackRequest::PACK_END) return packer_->End();
    if (request_.step() == UnpackRequest::PACK_MEMBER) {
      return packer_->AddMember(request_.name(), attached_.at(0));
    }
    const Fd before = attached_.size() == 2 ? ReceiveRoot(attached_[0]) : Fd();
    packer_->AddPart(request_.name(), before, ReceiveRoot(attached_.at(attached_.size() - 1)));
  }

  void Read(Unpacked& done) {
    if (!tar_)
      tar_.emplace(Decoder::Start(Fd(STDIN_FILENO), UINT64_MAX, progress_), Ending::kMarked);
    const std::string& name = request_.name();
    if (request_.step() == UnpackRequest::READ_END) {
      if (tar_->entry()) Fail("it is damaged: it goes on with " + tar_->path().substr(0, 100));
      return tar_->Finish();
    }
    if (request_.step() == UnpackRequest::READ_MEMBER) {
      return ExtractMember(*tar_, name, attached_.at(0), request_.most_bytes());
    }
    if (attached_.empty()) return SkipPart(*tar_, name, request_.most_bytes());
    Fd root = TryOpenInRoot(ReceiveRoot(attached_[0]), request_.place(), O_RDONLY | O_DIRECTORY);
    Check(root.get(), "enter", request_.place());
    const auto kind = request_.place() == kDraftPlace ? Draft::Kind::kLayer : Draft::Kind::kDisk;
    Draft draft(std::move(root), kind, request_.most_bytes());
    done.set_digest(ExtractPart(*tar_, name, draft));
    Conclude(draft, done);
    if (kind == Draft::Kind::kDisk) Check(syncfs(draft.root()), "write out the disk");
  }

  void Send(const UnpackReport& report) {
    const std::lock_guard lock(sending_);
    if (!jail::SendFrame(kSupervisor, report)) _exit(1);
  }

  UnpackRequest request_;
  std::vector<Fd> attached_;
  std::atomic<uint64_t> progress_ = 0;
  std::mutex sending_;
  std::optional<Packer> packer_;
  std::optional<TarReader> tar_;
};

}  // namespace
}  // namespace splox::images

int main() {
  splox::images::Session session;
  session.Serve();
  fputs("splox-unpack is started by the supervisor; run `splox-node image` instead.\n", stderr);
  _exit(2);
}
