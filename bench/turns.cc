#include "bench/turns.h"

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <sstream>

#include "bench/rig.h"
#include "cli/node/node_start.h"
#include "cli/program.h"
#include "cli/sandboxes/choice.h"

namespace splox::bench {
namespace {

constexpr double kTurnTargetMs = 50;
constexpr uint32_t kMostTurnRounds = 10, kMostRoundsForRetention = 1000;
constexpr int kTurnsPatienceMs = 600'000;
constexpr char kTurnsNode[] = "turns";

constexpr char kTurnsProgram[] = R"(from splox import agent

agent("Bench", model="mock", provider="splox-bench", tools=["system:compute"])
)";

constexpr char kBulkTool[] = R"(def echo(rows: list[dict[str, int]]) -> list[dict[str, int]]:
    """Return the rows."""
    return rows
)";

// Fills the store from Python, because the CLI does not link SQLite. The script copies the store's
// one run with its events. Some copies get a chat each, and some of those have expired. Other
// copies become the expired start of the original run's chat.
constexpr char kFillStore[] = R"py(
import sqlite3, sys
path, kept, expired, chat = sys.argv[1], *map(int, sys.argv[2:])
store = sqlite3.connect(path)
store.executescript(f"""
PRAGMA cache_size = -500000;
BEGIN;
CREATE TEMP TABLE first AS SELECT * FROM runs;
CREATE TEMP TABLE said AS SELECT * FROM events;
CREATE TEMP TABLE copies AS
  WITH RECURSIVE numbers (n) AS (
    SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {kept + expired - 1})
  SELECT n, 'run-' || lower(hex(randomblob(6))) AS id, n < {chat} AS is_chat,
    (n < {chat + expired}) * 172800000 AS age FROM numbers;
UPDATE runs SET number = {kept + expired}, follows = (SELECT id FROM copies WHERE n = {chat - 1});
INSERT INTO runs
  SELECT n, c.id, iif(is_chat, chat, 'chat-' || c.id), iif(is_chat, sandbox_id, c.id),
    iif(is_chat, sandbox_name, iif(age, 'expired', 'kept')), request, '', status,
    started_at - age, finished_at - age, tenant,
    iif(is_chat, lag(c.id, 1, '') OVER (ORDER BY n), ''), iif(is_chat, memory, c.id)
  FROM copies AS c, first;
INSERT INTO events
  SELECT id, seq, type, replace(json, run, id) FROM copies CROSS JOIN said;
COMMIT;
PRAGMA wal_checkpoint(TRUNCATE);
""")
)py";

class Discarder final : public rpc::EventSink::Server {
  kj::Promise<void> event(EventContext) override { return kj::READY_NOW; }
};

kj::Promise<void> AnswerEveryRequest(MockModel& model) {
  return model.Next().then([&model](MockModel::Request request) {
    request.reply->fulfill(MockModel::Answer());
    return AnswerEveryRequest(model);
  });
}

// What clients do with the node that is measured. Each step throws unless it has worked.
class TurnsScenario {
 public:
  TurnsScenario(Rig& rig, LoadSize size) : rig_(rig), size_(size) {
    std::ostringstream own;
    own << std::ifstream(rig.directory() / "config.toml").rdbuf();
    config_ = own.str() + "[retention]\nruns = \"1d\"\n";
  }

  uint32_t chat_runs() const { return std::max(size_.runs / 50, 2U); }

  // Uses an earlier start of the node, whose turns are not measured.
  void Prepare() {
    const std::filesystem::path harness = rig_.directory() / "turns-harness";
    rig_.WriteFile(harness / "programs/splox/main.py", kTurnsProgram);
    rig_.WriteFile(harness / "tools/bulk.py", kBulkTool);
    node_ = rig_.StartSecondNode(config_, kTurnsNode);
    auto actor = node_.putActorRequest();
    actor.setName("clerk");
    auto spec = actor.initSpec().initSandbox();
    spec.initHarness().setSource(harness.native());
    rig_.Wait(cli::CreateSandbox(node_, "talker", spec).inspectRequest().send());
    rig_.Wait(cli::CreateSandbox(node_, "writer", {}).inspectRequest().send());
    rig_.Wait(actor.send());
    Chat();
    const cli::ProcessWatch supervisor(
        rig_.Wait(node_.statusRequest().send()).getStatus().getPid());
    rig_.Wait(node_.shutdownRequest().send());
    supervisor.AwaitEnd(kTurnsPatienceMs);
    cli::Program({"/usr/bin/python3", "-c", kFillStore, rig_.directory() / kTurnsNode / "node.db",
                  std::to_string(size_.runs), std::to_string(size_.runs / 5),
                  std::to_string(chat_runs())})
        .Run(kTurnsPatienceMs);
  }

  void StartNodeAndWriter() {
    node_ = rig_.StartSecondNode(config_, kTurnsNode);
    const std::string write = "dd if=/dev/zero of=big bs=1M iflag=count_bytes count=" +
                              std::to_string(size_.stream_bytes);
    Shell("writer", "(while " + write + " conv=fsync; do :; done; touch failed) >/dev/null 2>&1 &");
  }

  void Round() {
    Chat();
    Mail();
    List();
    Call("talker", "bulk__echo", R"({"rows":)" + Rows() + "}", Rows());
    Call("talker", "memory_search", R"({"query":"walrus"})", "walrus");
    Shell("talker", "true");
  }

  bool HasExpiredRuns() {
    auto request = node_.listRunsRequest();
    request.setSandbox("expired");
    return rig_.Wait(request.send()).getRuns().size() > 0;
  }

  double Finish() {
    Shell("writer", "test ! -e failed");
    const auto response = rig_.Wait(node_.statusRequest().send());
    auto shutdown = node_.shutdownRequest();
    shutdown.setStopSandboxes(true);
    rig_.Wait(shutdown.send());
    return static_cast<double>(response.getStatus().getLongestTurnMicroseconds()) / 1000;
  }

 private:
  rpc::Sandbox::Client Sandbox(const char* name) {
    auto request = node_.getSandboxRequest();
    request.setName(name);
    return request.send().getSandbox();
  }

  void Chat() {
    auto start = Sandbox("talker").startRunRequest();
    start.initRequest().setChat("long");
    start.getRequest().setMessage("Where does the walrus live?");
    auto run = start.send().getRun();
    auto follow = run.followRequest();
    follow.setSink(kj::heap<Discarder>());
    rig_.Wait(follow.send());
    RequireCompleted(rig_.Wait(run.inspectRequest().send()).getInfo().getStatus());
  }

  void Mail() {
    auto send = node_.sendRequest();
    send.setMessage("@clerk Go.");
    const auto sent = rig_.Wait(send.send());
    auto answer = sent.getActor().awaitAnswerRequest();
    answer.setLetter(sent.getLetter().getId());
    RequireCompleted(rig_.Wait(answer.send()).getLetter().getStatus());
  }

  void List() {
    auto request = node_.listRunsRequest();
    request.setLimit(20'000);
    request.setWithActive(true);
    if (rig_.Wait(request.send()).getRuns().size() < std::min(size_.runs, 10'000U))
      throw std::runtime_error("the node does not list all its runs");
  }

  std::string Rows() const {
    std::string rows = "[";
    for (uint32_t i = 0; i < size_.runs * 5 / 2; ++i) rows += R"({"n":1},)";
    return rows + "{}]";
  }

  void Shell(const char* sandbox, const std::string& command) {
    Call(sandbox, "compute_exec", R"({"command":")" + command + "\"}", R"("exit_code":0)");
  }

  void Call(const char* sandbox, const char* tool, const std::string& arguments,
            const std::string& expected) {
    auto request = Sandbox(sandbox).standingRunRequest().send().getRun().callRequest();
    request.setTool(tool);
    request.setArguments(arguments);
    const auto response = rig_.Wait(request.send());
    const rpc::ToolResult::Reader result = response.getResult();
    std::string text(AsView(result.isValue() ? result.getValue() : result.getError().getMessage()));
    if (result.isValue()) std::erase(text, ' ');
    if (!result.isValue() || text.find(expected) == std::string::npos)
      throw std::runtime_error(std::string(tool) + " gave: " + text.substr(0, 500));
  }

  static void RequireCompleted(const std::string& status) {
    if (status != "completed") throw std::runtime_error("a run ended as " + status);
  }

  Rig& rig_;
  const LoadSize size_;
  std::string config_;
  rpc::Node::Client node_ = nullptr;
};

}  // namespace

Finding LongestTurn(Rig& rig, LoadSize size) {
  const auto answering = AnswerEveryRequest(rig.model()).eagerlyEvaluate(nullptr);
  TurnsScenario scenario(rig, size);
  scenario.Prepare();
  scenario.StartNodeAndWriter();
  uint32_t rounds = 0;
  for (; rounds < std::min(size.rounds, kMostTurnRounds) || scenario.HasExpiredRuns(); ++rounds) {
    if (rounds == kMostRoundsForRetention) throw std::runtime_error("expired runs stay");
    scenario.Round();
    rig.Flush();
  }
  const double longest = scenario.Finish();
  char sentence[160];
  snprintf(sentence, sizeof sentence,
           "%.1f ms (target ≤ %g) over %u rounds, with %u stored runs and a chat of %u", longest,
           kTurnTargetMs, rounds, size.runs, scenario.chat_runs());
  return {{{"longest_turn_ms", longest},
           {"rounds", rounds},
           {"runs", size.runs},
           {"chat_runs", scenario.chat_runs()},
           {"target", kTurnTargetMs}},
          sentence,
          longest <= kTurnTargetMs};
}

}  // namespace splox::bench
