// Imports the chats of an exported sandbox.
#pragma once

#include <fstream>

#include "supervisor/runs/runs.h"
#include "supervisor/store/staged_runs.h"
#include "supervisor/transfer/format.h"
#include "supervisor/transfer/staged_checkpoints.h"

namespace splox {

// Stage writes the events of an archive's chats to the store, where nothing finds them until Record
// adds their runs.
//
// A chat keeps its id, and so do its runs, unless the node has another by that id. A chat that
// was exported from this node, and has only grown since, counts as the same chat.
class StagedChats {
 public:
  StagedChats(EventLoop& loop, Store& store, const Sandboxes& sandboxes, Runs& runs,
              std::string sandbox)
      : loop_(loop),
        store_(store),
        sandboxes_(sandboxes),
        live_runs_(runs),
        staged_(store.database()),
        sandbox_(std::move(sandbox)) {}
  ~StagedChats() noexcept;

  Task<void> Stage(Fd file);

  // Call it in the transaction that makes the sandbox exist.
  void Record(const Sandbox& made, const StagedCheckpoints& checkpoints);

  // The node's id for a run of the archive's sandbox. Empty for any other run.
  std::string IdOfOwnRun(const std::string& run) const;

  // Maps the archive's id of each chat that needed a new id to that id. It leaves out sub-agents.
  std::map<std::string, std::string> RenamedChats() const;

 private:
  struct Run : archive::ListedRun {
    std::streamoff first_event;  // Where the first event that the node lacks is in the file.
    std::streamoff end = 0;
    uint64_t known_events = 0;  // How many of the run's events the node has already.
  };

  void Index();
  std::string ReadLine();
  void ChooseIds();
  bool IsSameChat(const std::string& chat, const std::vector<Run*>& runs);
  uint64_t CopySomeEvents(const Run& run, uint64_t from);  // Returns how far it got.
  std::string Renamed(std::string event, const Run& run) const;
  std::string IdOf(const std::string& run) const;
  std::string SandboxOf(const Run& run) const;

  EventLoop& loop_;
  Store& store_;
  const Sandboxes& sandboxes_;
  Runs& live_runs_;
  StagedRuns staged_;
  const std::string sandbox_;
  std::ifstream lines_;
  std::unique_ptr<char[]> buffer_;
  std::streamoff late_bytes_ = 0;  // Of the events that Record adds to runs which the node has.
  std::vector<Run> runs_;
  std::set<std::string> own_runs_;
  std::map<std::string, std::vector<Run*>> by_chat_;
  std::map<std::string, std::string> run_ids_, chat_ids_;  // From the archive's to the node's.
  std::map<std::string, std::string> last_runs_;           // Of the chats that keep their ids.
};

}  // namespace splox
