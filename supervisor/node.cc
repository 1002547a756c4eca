#include "supervisor/node.h"

#include <algorithm>

#include "supervisor/names.h"
#include "supervisor/servers/journal_server.h"
#include "supervisor/servers/run_server.h"

namespace splox {
namespace {

constexpr double kCleanupSeconds = 10;
constexpr double kPollSeconds = 0.002;

}  // namespace

Node::Node(EventLoop& loop, Config config, const std::filesystem::path& state_dir)
    : site(loop, std::move(config), state_dir),
      // The engine gets no lease, so an ephemeral sandbox still ends with its client.
      runs(site,
           [this](const std::shared_ptr<Run>& run) {
             return std::pair(ServeRun(*this, run, nullptr), ServeJournal(*this, run));
           }),
      sandboxes(site, [this](Sandbox& sandbox) { runs.EndAllIn(sandbox, "the sandbox stopped"); }),
      started_at(NowMilliseconds()) {
  auto request = kj::newPromiseAndFulfiller<bool>();
  close_ = kj::mv(request.fulfiller);
  closed_ = CloseOn(kj::mv(request.promise)).Promise().fork();
}

kj::Promise<void> Node::Close(bool stop_sandboxes) {
  close_->fulfill(kj::mv(stop_sandboxes));
  return WhenClosed();
}

Task<void> Node::CloseOn(kj::Promise<bool> request) {
  const bool stop_sandboxes = co_await request;
  runs.EndAll("the node shut down");
  co_await sandboxes.Close(stop_sandboxes);
  for (double waited = 0; ending_sandboxes() > 0 && waited < kCleanupSeconds;
       waited += kPollSeconds) {
    co_await site.loop.After(kPollSeconds);
  }
  site.jailer.RemoveNodeCgroups();
}

size_t Node::ending_sandboxes() {
  const size_t running =
      std::ranges::count(sandboxes.List(), Sandbox::State::RUNNING, &Sandbox::state);
  return site.jailer.jails() - std::min(site.jailer.jails(), running + sandboxes.pooled());
}

}  // namespace splox
