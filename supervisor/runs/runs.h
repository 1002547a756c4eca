#pragma once

#include <functional>
#include <map>
#include <memory>

#include "supervisor/runs/engine.h"
#include "supervisor/runs/run.h"

namespace splox {

// Every run in progress.
class Runs {
 public:
  // Marks as interrupted the runs that an earlier supervisor left unfinished.
  explicit Runs(Site& site);

  std::shared_ptr<Run> Standing(Sandbox& sandbox, const std::string& name);

  // The run that an imported tool's call belongs to.
  std::shared_ptr<Run> ForToken(Sandbox& sandbox, const std::string& token);

  // `serve` makes the object through which the engine uses the run.
  std::shared_ptr<Run> StartAgent(
      Sandbox& sandbox, rpc::RunRequest::Reader request,
      const std::function<rpc::Run::Client(std::shared_ptr<Run>)>& serve);

  void End(const std::shared_ptr<Run>& run, const RunOutcome& outcome);
  void EndAllIn(Sandbox& sandbox, const std::string& why);
  void EndAll(const std::string& why);

  size_t agent_runs() const { return busy_chats_.size(); }

 private:
  // The sandbox's id, and a standing run's name or "/" and an agent run's id.
  using Key = std::pair<std::string, std::string>;

  std::vector<std::shared_ptr<Run>> In(const Sandbox& sandbox) const;

  Site& site_;
  Engine engine_;
  std::map<Key, std::shared_ptr<Run>> runs_;
  std::map<std::string, std::string> busy_chats_;  // To the run that is answering.
};

}  // namespace splox
