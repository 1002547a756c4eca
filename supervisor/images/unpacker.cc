#include "supervisor/images/unpacker.h"

#include <fcntl.h>

#include "images/places.h"
#include "jail/descriptors.h"
#include "jail/host/command.h"
#include "jail/host_root.h"
#include "supervisor/names.h"
#include "toolhost/json_text.h"

namespace splox {
namespace {

constexpr char kUnpackerPlace[] = "/mnt/splox-unpack";
constexpr jail::Limits kUnpackerLimits{.memory_bytes = 4ULL << 30, .pids = 32};
constexpr uint64_t kUnpackerScratchBytes = 16 << 20;
constexpr size_t kLargestReport = 4 << 20;

jail::JailRequest PlanUnpacker(Site& site, const UnpackStep& step) {
  jail::JailRequest request{.id = NewSandboxId(), .limits = kUnpackerLimits};
  request.with_ids_of = step.with_ids_of;
  jail::LaunchSpec& tree = request.tree;
  tree.set_scratch_bytes(kUnpackerScratchBytes);
  tree.set_shm_bytes(kUnpackerScratchBytes);
  site.images.Describe(site.images.Get(""), tree);
  images::DescribeOverlays(step.below, step.host_tree, tree, images::kDraftPlace, step.draft);
  if (!step.source.empty()) {
    jail::Overlay& source = *tree.add_overlays();
    source.set_name("source");
    source.set_target(images::kSourcePlace);
    source.add_layers(step.source / "root");
  }
  jail::HostMount& program = *tree.add_mounts();
  program.set_source(site.program_dir / "splox-unpack");
  program.set_target(kUnpackerPlace);
  return request;
}

Task<images::Unpacked> FollowUnpacker(jail::Jail& jail, UnpackStep& step) {
  SocketPair sockets = MakeSocketPair();
  jail::FrameStream reports(jail.loop(), std::move(sockets.ours));
  std::vector<Fd> attached;
  attached.push_back(step.input.get() >= 0 ? std::move(step.input) : Open("/dev/null", O_RDONLY));
  for (int output = 0; output < 2; ++output) attached.push_back(Open("/dev/null", O_WRONLY));
  attached.push_back(std::move(sockets.theirs));
  jail::Exec exec;
  exec.add_argv(kUnpackerPlace);
  exec.set_cwd("/");
  exec.set_root(jail::IsHostRoot());
  exec.set_has_stdin(true);
  exec.set_descriptors(attached.size());
  jail::Command command(jail, std::move(exec), std::move(attached));
  reports.Send(jail::EncodeFrame(step.request));

  for (images::UnpackReport report;;) {
    const auto frame = co_await reports.Receive(kLargestReport);
    if (!frame || !report.ParseFromString(*frame)) break;
    if (report.has_failure()) Fail(ValidText(report.failure()));
    if (report.has_done()) co_return report.done();
    step.on_progress(report.progress());
  }
  const jail::Outcome outcome = co_await command.Wait(1);
  Fail("splox-unpack ended with status " + std::to_string(outcome.code) + " " + outcome.message);
}

}  // namespace

Task<images::Unpacked> Unpack(Site& site, UnpackStep step, kj::Promise<void> cancel) {
  auto launched = site.jailer.Launch(PlanUnpacker(site, step));
  auto jail = co_await launched;
  auto cancelled = cancel.then([]() -> images::Unpacked { Fail("it was cancelled"); });
  images::Unpacked done;
  std::string failure;
  try {
    done = co_await FollowUnpacker(*jail, step).Promise().exclusiveJoin(kj::mv(cancelled));
  } catch (...) {
    failure = CurrentFailure();
  }
  jail->Kill();
  co_await jail->WhenEnded();
  if (!failure.empty()) Fail(failure);
  co_return done;
}

}  // namespace splox
