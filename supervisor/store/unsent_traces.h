// The queue of runs whose traces are still to be sent. It is in the database, so it outlasts a
// collector that is down and a restart of the supervisor. The spans are made from the runs' events.
#pragma once

#include <string>
#include <vector>

#include "supervisor/store/sqlite/database.h"

namespace splox {

// As EndedRun in rpc/gateway.capnp.
struct UnsentTrace {
  // An event of a run.
  struct Place {
    std::string run;
    int64_t event = 0;
  };

  int64_t ticket = 0;
  std::string tenant;
  Place start, root, parent;
  std::string parent_call;
};

class UnsentTraces {
 public:
  explicit UnsentTraces(Database& database) : database_(database) {}

  // A run is added as it starts or resumes, so that it is not missed however it ends.
  void Add(const std::string& run, uint64_t first_event);
  void Remove(int64_t ticket);

  // Counts the runs that have ended, up to `most`.
  int64_t CountEnded(int64_t most);

  // The runs that have ended, oldest first. It searches the events of the runs above each, so call
  // it on a thread.
  std::vector<UnsentTrace> Ended(int64_t most);

 private:
  void FindAncestors(UnsentTrace& trace);

  // The number of the last event of that type before `place`, whose "role" is `role` if it has one.
  int64_t LastBefore(const UnsentTrace::Place& place, const char* type, const char* role = "");

  Database& database_;
};

}  // namespace splox
