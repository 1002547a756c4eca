#include "bench/loop_probes.h"

#include <array>
#include <memory>

#include "base/json_text.h"
#include "bench/report.h"
#include "bench/rig.h"
#include "bench/stopwatch.h"
#include "cli/runs/run_request.h"
#include "rpc/run_event.h"

namespace splox::bench {
namespace {

constexpr size_t kRoundsOfAShortRun = 25;
constexpr size_t kConcurrentRuns = 200;
constexpr size_t kRoundsOfALongRun = 1000;
constexpr size_t kRoundsCompared = 100;

constexpr char kProgram[] = R"(from splox import agent

agent("Bench", model="mock", provider="splox-bench", tools=["system:compute"],
      max_iterations=2000, context_memory={"strategy": "off"})
)";

// All ten hooks. A round's hooks return an answer wherever one exists that leaves the round
// unchanged.
constexpr std::pair<const char*, const char*> kHookFiles[] = {
    {"context.py", "def build(t): return {'system': t.system + 'Be brief.'}\n"},
    {"errors.py", "def on(t, err): return t.Escalate()\n"},
    {"guard.py", "def on_input(t, msg): return msg\ndef on_output(t, ans): return ans\n"},
    {"memory.py", "def keep(t): return t.USE_DEFAULT\ndef summarize(t, prompt): return prompt\n"},
    {"model.py", "def choose(t): return t.model\n"},
    {"stop.py", "def done(t, reply): return None if t.tool_calls else t.USE_DEFAULT\n"},
    {"tools.py",
     "def before(t, call): return call\ndef after(t, result): return result['content']\n"},
};

rpc::Sandbox::Client AgentSandbox(Rig& rig, const std::string& name, bool has_hooks = false) {
  const std::filesystem::path harness =
      rig.directory() / (has_hooks ? "hooked-agent-harness" : "agent-harness");
  if (!std::filesystem::exists(harness)) {
    rig.WriteFile(harness / "programs/splox/main.py", kProgram);
    for (const auto& [file, source] : kHookFiles) {
      if (has_hooks) rig.WriteFile(harness / "programs/splox/hooks" / file, source);
    }
  }
  capnp::MallocMessageBuilder message;
  auto spec = message.initRoot<rpc::SandboxSpec>();
  spec.initHarness().setSource(harness.native());
  return cli::CreateSandbox(rig.node(), name, spec);
}

struct Tally {
  size_t calls = 0;  // Those that succeeded.
  std::string last_event;
};

class Counter final : public rpc::EventSink::Server {
 public:
  explicit Counter(std::shared_ptr<Tally> tally) : tally_(std::move(tally)) {}

 private:
  kj::Promise<void> event(EventContext context) override {
    tally_->last_event = AsView(context.getParams().getJson());
    const rpc::EventView event(tally_->last_event);
    tally_->calls += MemberText(event.result_json(), "exit_code") == "0";
    return kj::READY_NOW;
  }

  std::shared_ptr<Tally> tally_;
};

// Follows a new run to its end. Fails unless it completes after that many successful calls.
kj::Promise<void> Complete(rpc::Sandbox::Client sandbox, size_t calls, bool checkpoints = true) {
  cli::Arguments options;
  if (!checkpoints) options.Set("--no-checkpoints", {""});
  auto run = cli::StartRun(sandbox, options, "Go.", {});
  const auto tally = std::make_shared<Tally>();
  auto request = run.followRequest();
  request.setSink(kj::heap<Counter>(tally));
  return request.send()
      .then([](auto&&) { return kj::evalLast([] {}); })  // The last events may still be queued.
      .then([tally, calls, run] {
        const std::string& last = tally->last_event;
        if (tally->calls == calls && rpc::EventView(last).status() == "completed") return;
        throw std::runtime_error("a run ended after " + std::to_string(tally->calls) + " of " +
                                 std::to_string(calls) + " calls: " + last);
      });
}

// Throws in place of waiting for ever, if the runs have failed.
MockModel::Request AwaitRequest(Rig& rig, kj::ForkedPromise<void>& ended) {
  auto failed = ended.addBranch().then(
      []() -> MockModel::Request { throw std::runtime_error("a run ended before its answer"); });
  return rig.Wait(rig.model().Next().exclusiveJoin(std::move(failed)));
}

// A run that makes a round only when it is told to, since the mock holds back each reply.
class SteppedRun {
 public:
  SteppedRun(Rig& rig, rpc::Sandbox::Client sandbox, size_t rounds, bool checkpoints = true)
      : rig_(rig),
        left_(rounds),
        ended_(Complete(std::move(sandbox), rounds, checkpoints).fork()),
        request_(AwaitRequest(rig, ended_)) {}

  // A run in a named sandbox would otherwise stay, waiting for the mock.
  ~SteppedRun() { request_.reply->fulfill(MockModel::Answer()); }

  size_t left() const { return left_; }
  size_t request_bytes() const { return request_.bytes; }

  // From the reply to the end of the next request, so the mock's own time is left out.
  double Round() {
    request_.reply->fulfill(MockModel::Call(left_--));
    const Stopwatch watch;
    request_ = AwaitRequest(rig_, ended_);
    const double milliseconds = watch.Milliseconds();
    if (left_ == 0) {
      request_.reply->fulfill(MockModel::Answer());
      rig_.Wait(ended_.addBranch());
    }
    return milliseconds;
  }

 private:
  Rig& rig_;
  size_t left_;
  kj::ForkedPromise<void> ended_;
  MockModel::Request request_;
};

// The medians of the first and of the last rounds.
std::array<double, 2> EarlyAndLate(const std::vector<double>& all) {
  return {Percentile({all.begin(), all.begin() + kRoundsCompared}, 50),
          Percentile({all.end() - kRoundsCompared, all.end()}, 50)};
}

Probe RoundsIn(Rig& rig, const std::string& name, bool checkpoints, bool has_hooks = false) {
  auto start = [&rig, checkpoints, sandbox = AgentSandbox(rig, name, has_hooks)]() mutable {
    return kj::heap<SteppedRun>(rig, sandbox, kRoundsOfAShortRun, checkpoints);
  };
  auto first = start();
  return [start = std::move(start), run = std::move(first)]() mutable {
    const double milliseconds = run->Round();
    if (run->left() == 0) run = start();
    return milliseconds;
  };
}

}  // namespace

Probe LoopRound(Rig& rig) { return RoundsIn(rig, "round", true); }
Probe HookedRound(Rig& rig) { return RoundsIn(rig, "hooked-round", true, true); }
Probe WatchedRound(Rig& rig) { return RoundsIn(rig, "watched", true); }
Probe UnwatchedRound(Rig& rig) { return RoundsIn(rig, "unwatched", false); }

Finding ConcurrentRuns(Rig& rig, LoadSize) {
  const Stopwatch watch;
  // One failure ends the measurement, because the other runs would wait for the failed one at the
  // mock.
  auto failure = kj::newPromiseAndFulfiller<void>();
  const auto fail = [&](kj::Exception&& error) { failure.fulfiller->reject(std::move(error)); };
  auto runs = kj::heapArrayBuilder<kj::Promise<void>>(kConcurrentRuns);
  while (!runs.isFull()) runs.add(Complete(AgentSandbox(rig, ""), 1).eagerlyEvaluate(fail));
  auto ended = failure.promise.exclusiveJoin(kj::joinPromises(runs.finish())).fork();

  std::vector<MockModel::Request> held;
  for (; held.size() < kConcurrentRuns; rig.Flush()) held.push_back(AwaitRequest(rig, ended));
  const double started = watch.Milliseconds();
  for (MockModel::Request& request : held) request.reply->fulfill(MockModel::Call(0));
  for (size_t i = 0; i < kConcurrentRuns; ++i) {
    AwaitRequest(rig, ended).reply->fulfill(MockModel::Answer());
  }
  rig.Wait(ended.addBranch());
  const double total = watch.Milliseconds();
  char sentence[100];
  snprintf(sentence, sizeof sentence, "all completed in %.1f s, of which %.1f s to start them",
           total / 1000, started / 1000);
  return {
      {{"completed", kConcurrentRuns}, {"total_ms", total}, {"start_ms", started}}, sentence, true};
}

Finding LongRun(Rig& rig, LoadSize) {
  std::vector<double> times, sizes;
  for (SteppedRun run(rig, AgentSandbox(rig, "long"), kRoundsOfALongRun); run.left() > 0;
       rig.Flush()) {
    times.push_back(run.Round());
    sizes.push_back(run.request_bytes());
  }
  const auto [early_ms, late_ms] = EarlyAndLate(times);
  const auto [early_bytes, late_bytes] = EarlyAndLate(sizes);
  char sentence[120];
  snprintf(sentence, sizeof sentence,
           "round %.2f → %.2f ms (%.1f×), request %.0f → %.0f KiB (%.1f×)", early_ms, late_ms,
           late_ms / early_ms, early_bytes / 1024, late_bytes / 1024, late_bytes / early_bytes);
  return {{{"early_ms", early_ms},
           {"late_ms", late_ms},
           {"early_bytes", early_bytes},
           {"late_bytes", late_bytes}},
          sentence,
          late_ms / early_ms <= late_bytes / early_bytes};
}

}  // namespace splox::bench
