// The commands `artifact list`, `get` and `rm`.
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/quantities.h"
#include "cli/commands/commands.h"
#include "cli/json_line.h"
#include "cli/node/connection.h"
#include "cli/standard_streams.h"
#include "cli/streams/progress_bar.h"
#include "jail/protocol/tree/place.h"
#include "jail/protocol/tree/records.h"

namespace splox::cli {
namespace {

Json Describe(rpc::ArtifactInfo::Reader info) {
  return {{"id", AsView(info.getId())},
          {"name", AsView(info.getName())},
          {"bytes", info.getBytes()},
          {"run", AsView(info.getRun())},
          {"sandbox", AsView(info.getSandbox())},
          {"created_at", info.getCreatedAt()}};
}

int ListArtifacts(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  auto request = connection.node().listArtifactsRequest();
  request.setRun(arguments.Text("--run"));
  const auto response = connection.Wait(request.send());
  Json all = Json::array();
  std::vector<std::vector<std::string>> rows = {{"ID", "NAME", "SIZE", "SANDBOX", "RUN"}};
  for (const auto info : response.getArtifacts()) {
    all.push_back(Describe(info));
    rows.push_back({info.getId(), info.getName(), FormatSize(info.getBytes()), info.getSandbox(),
                    info.getRun()});
  }
  Print(arguments.json() ? JsonLine(all) : Table(rows));
  return 0;
}

class Fetch {
 public:
  explicit Fetch(const Arguments& arguments)
      : connection_(Connection::Reach(arguments)), id_(arguments.Text("ID")), first_(Read(0)) {}

  rpc::ArtifactInfo::Reader info() const { return first_.getInfo(); }

  // Returns the number of the signal that stopped the download, or 0.
  int WriteTo(int fd, bool show_progress) {
    int signal = 0;
    const auto watching =
        connection_.OnSecondSignal({SIGINT, SIGTERM, SIGHUP}, [&](int number) { signal = number; })
            .then([](int number) { _exit(128 + number); })
            .eagerlyEvaluate(nullptr);
    ProgressBar bar(show_progress);
    for (uint64_t offset = Write(fd, first_); offset < info().getBytes() && signal == 0;) {
      bar.Show(offset, info().getBytes());
      offset += Write(fd, Read(offset));
    }
    return signal;
  }

 private:
  using Chunk = capnp::Response<rpc::Node::ReadArtifactResults>;

  Chunk Read(uint64_t offset) {
    auto request = connection_.node().readArtifactRequest();
    request.setId(id_);
    request.setOffset(offset);
    return connection_.Wait(request.send());
  }

  size_t Write(int fd, const Chunk& chunk) const {
    const ssize_t count = WriteOutput(fd, AsView(chunk.getBytes()));
    if (count < 0) ThrowOutputError(-count);
    if (count == 0 && info().getBytes() > 0) Fail("the node's copy of the artifact is cut short");
    return count;
  }

  Connection& connection_;
  std::string id_;
  Chunk first_;
};

int Get(const Arguments& arguments) {
  Fetch fetch(arguments);
  const std::string wanted = arguments.Has("PATH") ? arguments.Text("PATH") : ".";
  if (wanted == "-") {
    const int signal = fetch.WriteTo(STDOUT_FILENO, false);
    return signal == 0 ? 0 : 128 + signal;
  }
  const std::string name = tree::NameOfCopy(AsView(fetch.info().getName()));
  const tree::Place place = tree::ChoosePlace(wanted, name, false);
  if (struct stat existing; place.path != wanted && lstat(place.path.c_str(), &existing) == 0) {
    Fail(place.path + " exists, and the agent chose that name. To replace it, give it as PATH.");
  }
  tree::Draft draft(place);
  if (const int signal = fetch.WriteTo(draft.CreateFile(DEFFILEMODE), !arguments.json())) {
    return 128 + signal;
  }
  draft.Commit();
  Json report = Describe(fetch.info());
  report["path"] = place.path;
  Print(arguments.json() ? JsonLine(report) : OneLine(place.path) + '\n');
  return 0;
}

int RemoveArtifact(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  auto request = connection.node().removeArtifactRequest();
  const std::string id = arguments.Text("ID");
  request.setId(id);
  connection.Wait(request.send());
  Print(arguments.json() ? JsonLine({{"id", id}, {"state", "removed"}}) : id + " removed\n");
  return 0;
}

constexpr Option kId{"ID", "", "As `run` or `artifact list` shows it", Option::kRequired};
constexpr Option kArtifactListOptions[] = {{"--run", "RUN", "Only those of this run"}};
constexpr Option kGetOptions[] = {
    kId, {"PATH", "", "A file, a directory, or - for standard output (default: .)"}};
constexpr Option kRemoveArtifactOptions[] = {kId};

}  // namespace

constexpr Command kArtifact{
    .name = "artifact",
    .usage = "COMMAND ...",
    .summary = "Work with the files that agents handed over with compute_download",
    .example = "splox-node artifact list",
};

constexpr Command kArtifactList{
    .name = "artifact list",
    .usage = "[--run RUN]",
    .summary = "List the files that agents handed over",
    .example = "splox-node artifact list",
    .groups = {{"Options", kArtifactListOptions}},
    .run = ListArtifacts,
};

constexpr Command kArtifactGet{
    .name = "artifact get",
    .usage = "ID [PATH]",
    .summary = "Save an artifact",
    .details = "In a directory it gets the name that the agent gave it, and replaces nothing.",
    .example = "splox-node artifact get 3f9c2a71be04 report.pdf",
    .groups = {{"Options", kGetOptions}},
    .run = Get,
};

constexpr Command kArtifactRemove{
    .name = "artifact rm",
    .usage = "ID",
    .summary = "Delete an artifact",
    .example = "splox-node artifact rm 3f9c2a71be04",
    .groups = {{"Options", kRemoveArtifactOptions}},
    .run = RemoveArtifact,
};

}  // namespace splox::cli
