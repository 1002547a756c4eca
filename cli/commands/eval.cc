// The command `harness eval`.
#include <fstream>

#include "cli/commands/commands.h"
#include "cli/evals/artifact_file.h"
#include "cli/evals/reports.h"
#include "cli/failure.h"
#include "cli/json_line.h"
#include "cli/sandboxes/choice.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

// A Python case may work in a mount that all forks share, so by default Python cases run one at a
// time.
constexpr std::pair<const char*, uint32_t> kDefaultJobs[] = {{"yaml", 4}, {"python", 1}};

// Runs cases, and gathers their outcomes in the order in which they were listed.
class Evaluation {
 public:
  Evaluation(const Arguments& arguments, rpc::Run::Client run)
      : arguments_(arguments), run_(kj::mv(run)) {}

  kj::Promise<void> Run(const Json& cases, std::string_view kind, uint32_t jobs) {
    for (const Json& one : cases) {
      if (one.at("kind").get<std::string>() == kind) outcomes_.push_back(one);
    }
    kj::Vector<kj::Promise<void>> workers;
    while (workers.size() < jobs && next_ < outcomes_.size()) workers.add(Work());
    return kj::joinPromises(workers.releaseAsArray());
  }

  Json Report() const {
    Json lines = Json::array();
    for (const Json& outcome : outcomes_) {
      for (const Json& line : outcome.at("scenarios")) lines.push_back(line);
    }
    const auto count = [&](const char* key, const char* value) {
      return std::ranges::count_if(lines, [&](const Json& line) { return line.at(key) == value; });
    };
    return {{"passed", count("status", "passed")},
            {"failed", count("status", "failed")},
            {"errors", count("status", "error")},
            {"flaky", count("verdict", "flaky")},
            {"cases", lines},
            {"artifact", nullptr}};
  }

  Json Records() const {
    Json records = Json::array();
    for (const Json& outcome : outcomes_) records.push_back(outcome.at("record"));
    return records;
  }

 private:
  // Takes cases until none is left. Several may be under way.
  kj::Promise<void> Work() {
    if (next_ == outcomes_.size()) return kj::READY_NOW;
    const size_t place = next_++;
    auto request = run_.evaluateRequest();
    request.setName(outcomes_[place].at("name").get<std::string>());
    request.setProvider(arguments_.Text("--provider"));
    request.setModel(arguments_.Text("--model"));
    if (arguments_.Has("--timeout")) request.setTimeoutSeconds(arguments_.Seconds("--timeout"));
    return request.send().then([this, place](auto response) {
      outcomes_[place] = Json::parse(AsView(response.getOutcome()));
      return Work();
    });
  }

  const Arguments& arguments_;
  rpc::Run::Client run_;
  Json outcomes_ = Json::array();  // From `next_` on, the cases that have yet to start.
  size_t next_ = 0;
};

Json ChooseCases(const Json& all, const std::string& only) {
  if (all.empty()) {
    throw std::runtime_error(
        "the harness has no evals. Each is a file evals/cases/NAME.yaml, or a public function in "
        "evals/*.py.");
  }
  Json chosen = Json::array();
  std::ranges::copy_if(all, std::back_inserter(chosen), [&](const Json& one) {
    return one.at("name").get<std::string>().find(only) != std::string::npos;
  });
  if (chosen.empty()) throw BadValue("--only", only, "a part of an eval's name");
  return chosen;
}

int Eval(const Arguments& arguments) {
  if (arguments.Has("DIR") == arguments.Has("--sandbox"))
    throw UsageError("give either DIR or -s NAME.");
  const uint32_t jobs = arguments.Count("--jobs");
  arguments.Seconds("--timeout");
  SandboxChoice choice(arguments.Has("DIR") ? WithHarnessOfDir(arguments) : arguments);
  std::ofstream junit;
  if (arguments.Has("--junit")) junit.open(arguments.Text("--junit"));
  const auto check_junit = [&] {
    if (!junit)
      throw std::system_error(errno, std::generic_category(),
                              "cannot write " + arguments.Text("--junit"));
  };
  check_junit();

  Connection& connection = Connection::Reach(arguments);
  auto sandbox = choice.Open(connection);
  auto run = sandbox.standingRunRequest().send().getRun();
  const Json all = Json::parse(AsView(connection.Wait(run.evalsRequest().send()).getCases()));
  const Json chosen = ChooseCases(all, arguments.Text("--only"));
  Evaluation evaluation(arguments, run);
  for (const auto& [kind, default_jobs] : kDefaultJobs) {
    connection.Wait(evaluation.Run(chosen, kind, jobs == 0 ? default_jobs : jobs));
  }

  Json report = evaluation.Report();
  if (std::ranges::any_of(chosen, [](const Json& one) { return one.at("kind") == "yaml"; })) {
    report.update(SaveEvalArtifact(arguments, connection, sandbox, evaluation.Records()));
  }
  Print(arguments.json() ? JsonLine(report) : EvalTable(report));
  if (junit.is_open()) junit << EvalJunit(report) << std::flush;
  check_junit();
  return report.at("passed") == report.at("cases").size() ? 0 : 1;
}

constexpr Option kEvalOptions[] = {
    {"DIR", "", "The harness"},
    {"-s,--sandbox", "NAME", "Run the evals of this sandbox, in forks of it"},
    {"--only", "TEXT", "Run the cases whose names have this text"},
    {"--jobs", "N", "Run this many cases at once (default: 4 in YAML, 1 in Python)"},
    {"--timeout", "SECONDS", "Limit a scenario without its own, or a Python case (default: 600)"},
    {"--junit", "FILE", "Also write the results as JUnit XML"},
    {"--provider", "SLUG", "Use this provider in place of the agents' own"},
    {"--model", "MODEL", "Use this model in place of the agents' own"},
};

}  // namespace

constexpr Command kHarnessEval{
    .name = "harness eval",
    .usage = "[OPTIONS] (DIR [SPEC] | -s NAME)",
    .summary = "Run the cases in evals/, each trial in a fresh fork",
    .details = "The exit status is 0 if every trial of every case passed.",
    .example = "splox-node harness eval my-harness --junit evals.xml",
    .groups = {{"Options", kEvalOptions}, kSpecGroup},
    .run = Eval,
};

}  // namespace splox::cli
