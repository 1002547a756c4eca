// splox-unpack: one step in the making of an image, run in a throw-away jail. See image.proto.
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <future>

#include "images/places.h"
#include "images/unpack/copy.h"
#include "images/unpack/extract.h"
#include "images/unpack/fit.h"
#include "images/unpack/manifest.h"
#include "jail/descriptors.h"
#include "jail/framing.h"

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

Fd ReceiveRoot() {
  UnpackRequest empty;
  std::vector<Fd> attached;
  if (!jail::ReceiveFrame(STDIN_FILENO, empty, attached) || attached.size() != 1) {
    Fail("the sandbox did not hand over its files");
  }
  return std::move(attached[0]);
}

Unpacked RunStep(const UnpackRequest& request, std::atomic<uint64_t>& progress) {
  Draft draft(kDraftPlace, request.most_bytes());
  Unpacked done;
  switch (request.step()) {
    case UnpackRequest::SOURCE:
      done.set_digest(ExtractFrom(Fd(STDIN_FILENO), Ending::kMarked, request, draft, progress));
      FindImage(draft.root(), request.tag(), done);
      break;
    case UnpackRequest::LAYER:
      done.set_digest(
          ExtractFrom(OpenBlob(request.blob()), Ending::kDigested, request, draft, progress));
      break;
    case UnpackRequest::FIT:
      Fit(draft);
      Survey(draft, done);
      break;
    default:
      CopyChanges(ReceiveRoot(), {request.mounts().begin(), request.mounts().end()}, draft,
                  progress);
      Survey(draft, done);
  }
  for (const std::string& warning : draft.Finish()) done.add_warnings(warning);
  done.set_bytes(draft.bytes());
  return done;
}

// KJ's exceptions may not pass to another thread.
UnpackReport Attempt(const UnpackRequest& request, std::atomic<uint64_t>& progress) {
  UnpackReport report;
  try {
    *report.mutable_done() = RunStep(request, progress);
  } catch (...) {
    report.set_failure(CurrentFailure());
  }
  return report;
}

[[noreturn]] void Serve(const UnpackRequest& request) {
  std::atomic<uint64_t> progress = 0;
  auto last = std::async(std::launch::async, [&] { return Attempt(request, progress); });
  while (last.wait_for(kProgressInterval) == std::future_status::timeout) {
    UnpackReport report;
    report.set_progress(progress);
    jail::SendFrame(kSupervisor, report);
  }
  jail::SendFrame(kSupervisor, last.get());
  _exit(0);
}

}  // namespace
}  // namespace splox::images

int main() {
  using namespace splox;
  images::UnpackRequest request;
  std::vector<Fd> attached;
  if (jail::ReceiveFrame(images::kSupervisor, request, attached)) images::Serve(request);
  fputs("splox-unpack is started by the supervisor; run `splox-node image` instead.\n", stderr);
  return 2;
}
