#include "supervisor/images/unpacker.h"

#include <fcntl.h>

#include "base/descriptors.h"
#include "base/host_root.h"
#include "base/json_text.h"
#include "images/places.h"

namespace splox {
namespace {

constexpr char kUnpackerPlace[] = "/mnt/splox-unpack";
constexpr long kMostUnpackersOfATenant = 8;
constexpr size_t kLargestReport = 8 << 20;

kj::Promise<images::Unpacked> TakeStep(const ScratchJail::Ptr& jail, UnpackStep& step) {
  if (step.reader) return step.reader->AskAbout(step.request, {jail});
  auto unpacker = kj::heap<Unpacker>(jail, std::move(step.input), Fd());
  const auto note = [&step](const images::UnpackReport& report) -> kj::Promise<void> {
    step.on_progress(report.progress());
    return kj::READY_NOW;
  };
  auto done = unpacker->Ask(step.request, {}, note).Promise();
  return done.attach(kj::mv(unpacker));
}

}  // namespace

Unpacker::Unpacker(ScratchJail::Ptr jail, Fd input, Fd output) : jail_(std::move(jail)) {
  SocketPair sockets = MakeSocketPair();
  frames_.emplace(jail_->jail().loop(), std::move(sockets.ours));
  std::vector<Fd> attached;
  attached.push_back(input.get() >= 0 ? std::move(input) : Open("/dev/null", O_RDONLY));
  attached.push_back(output.get() >= 0 ? std::move(output) : Open("/dev/null", O_WRONLY));
  attached.push_back(Open("/dev/null", O_WRONLY));
  attached.push_back(std::move(sockets.theirs));
  jail::Exec exec;
  exec.add_argv(kUnpackerPlace);
  exec.set_cwd("/");
  exec.set_root(IsHostRoot());
  exec.set_has_stdin(true);
  exec.set_descriptors(attached.size());
  command_.emplace(jail_->jail(), std::move(exec), std::move(attached));
}

Task<images::Unpacked> Unpacker::Ask(images::UnpackRequest request, std::vector<Fd> attached,
                                     OnReport on_report) {
  frames_->Send(jail::EncodeFrame(request), std::move(attached));
  for (images::UnpackReport report;;) {
    const auto frame = co_await frames_->Receive(kLargestReport);
    if (!frame || !report.ParseFromString(*frame)) break;
    if (report.has_failure()) Fail(ValidText(report.failure()));
    if (report.has_done()) co_return report.done();
    if (on_report) co_await on_report(report);
  }
  const jail::Outcome outcome = co_await command_->Wait(1);
  Fail("splox-unpack ended with status " + std::to_string(outcome.code) + " " + outcome.message);
}

Task<images::Unpacked> Unpacker::AskAbout(images::UnpackRequest request,
                                          std::vector<ScratchJail::Ptr> trees, OnReport on_report) {
  std::vector<Fd> attached;
  for (const ScratchJail::Ptr& tree : trees) {
    Fd socket = co_await tree->HandOverRoot();
    attached.push_back(std::move(socket));
  }
  co_return co_await Ask(std::move(request), std::move(attached), std::move(on_report));
}

jail::JailRequest Unpackers::Plan(jail::IdRanges::Claim ids) const {
  jail::JailRequest request = jails_.Plan(images_.Get(""), std::move(ids));
  jail::HostMount& program = *request.tree.add_mounts();
  program.set_source(program_);
  program.set_target(kUnpackerPlace);
  return request;
}

jail::JailRequest Unpackers::PlanStep(const UnpackStep& step) const {
  jail::JailRequest request = Plan(step.reader ? step.reader->ids() : step.ids);
  jail::LaunchSpec& tree = request.tree;
  images::DescribeOverlays(step.below, step.host_tree, tree, images::kDraftPlace, step.draft);
  if (step.source.empty() && step.request.step() != images::UnpackRequest::PLACE) return request;
  const int first = tree.overlays_size();
  images::DescribeOverlays(step.source, step.host_tree_of_source, tree, images::kSourcePlace);
  for (int i = first; i < tree.overlays_size(); ++i)
    tree.mutable_overlays(i)->set_name("source-" + tree.overlays(i).name());
  return request;
}

kj::Promise<Unpacker::Ptr> Unpackers::Start(const std::string& tenant, Fd input, Fd output) {
  const std::shared_ptr<const void>& share = tenants_.GrantsOf(tenant).unpackers;
  if (!tenant.empty() && share.use_count() > kMostUnpackersOfATenant) {
    FailForNow("a tenant has at most 8 diffs, exports and imports at a time. Wait for one to end.");
  }
  return jails_.Launch(Plan(nullptr), share)
      .then([input = std::move(input), output = std::move(output)](ScratchJail::Ptr jail) mutable {
        return std::make_shared<Unpacker>(std::move(jail), std::move(input), std::move(output));
      });
}

Task<images::Unpacked> Unpackers::Unpack(UnpackStep step, kj::Promise<void> cancel) {
  auto launched = jails_.Launch(PlanStep(step));
  const ScratchJail::Ptr jail = co_await launched;
  auto cancelled = cancel.then([]() -> images::Unpacked { Fail("it was cancelled"); });
  images::Unpacked done;
  std::string failure;
  try {
    done = co_await TakeStep(jail, step).exclusiveJoin(kj::mv(cancelled));
  } catch (...) {
    failure = CurrentFailure();
  }
  co_await jail->End();
  if (!failure.empty()) Fail(failure);
  co_return done;
}

}  // namespace splox
