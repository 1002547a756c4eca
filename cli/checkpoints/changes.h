// Collects the node's answer to a diff request, and formats it.
#pragma once

#include <memory>

#include "cli/node/connection.h"

namespace splox::cli {

inline constexpr Option kPathOption{"--path", "PATH", "Only this file or directory"};

class ChangeList {
 public:
  // Fills in a request for a diff.
  template <typename Request>
  ChangeList(const Arguments& arguments, bool patches, Request& request)
      : json_(arguments.json()), patches_(patches), path_(arguments.Text("--path")) {
    request.initQuery().setPatches(patches);
    request.getQuery().setPath(AsData(path_));
    request.setSink(NewSink());
  }

  // Returns the changed paths in order, and then their patches.
  std::string Report();

 private:
  struct Change {
    std::string path;
    rpc::Change::Kind kind;
    std::string note;
    std::string patch;
  };
  class Sink;

  rpc::ChangeSink::Client NewSink();

  const bool json_;
  const bool patches_;
  const std::string path_;
  std::vector<Change> changes_;
};

}  // namespace splox::cli
