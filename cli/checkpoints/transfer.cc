// The commands `sandbox export` and `sandbox import`.
#include <unistd.h>

#include <cstring>
#include <optional>

#include "base/quantities.h"
#include "cli/checkpoints/download.h"
#include "cli/commands/commands.h"
#include "cli/images/sources.h"
#include "cli/json_line.h"
#include "cli/sandboxes/choice.h"
#include "cli/sandboxes/reports.h"
#include "cli/standard_streams.h"
#include "cli/streams/progress_bar.h"
#include "cli/streams/relay.h"

namespace splox::cli {
namespace {

int ExportSandbox(const Arguments& arguments) {
  const std::string name = arguments.Text("NAME"), path = arguments.Text("FILE");
  RefuseTerminalForArchive(path);
  Connection& connection = Connection::Reach(arguments);
  auto sandbox = GetSandbox(connection.node(), name);
  NotifyOfMounts(connection.Wait(sandbox.inspectRequest().send()).getInfo(),
                 "so the archive lacks it", /*read_only_too=*/true);
  const auto ask = [&](rpc::ByteSink::Client sink) {
    auto request = sandbox.exportToRequest();
    request.setArchive(sink);
    request.setNoCheckpoints(arguments.Has("--no-checkpoints"));
    return request.send().ignoreResult();
  };
  const SavedArchive saved =
      SaveArchive(connection, {path, name + ".tar.zst", "Exporting", !arguments.json(), ask});
  if (saved.path.empty()) return saved.status;
  Print(arguments.json() ? JsonLine({{"name", name}, {"path", saved.path}, {"bytes", saved.bytes}})
                         : OneLine("Sandbox " + name + " is in " + saved.path + ", " +
                                   FormatSize(saved.bytes) + ".") +
                               '\n');
  return 0;
}

int ImportSandbox(const Arguments& arguments) {
  SandboxChoice choice(arguments, SandboxChoice::Defaults::kNone);
  const std::string path = arguments.Text("FILE");
  const int file = OpenArchive(path);
  Connection& connection = Connection::Reach(arguments);
  auto request = connection.node().importSandboxRequest();
  request.setName(arguments.Text("NAME"));
  request.setSpec(choice.spec());
  request.setTrust(arguments.Has("--trust"));
  auto started = connection.Wait(request.send());
  static Upload& upload = *new Upload(file, [path](int error) {
    Notify("cannot read " + path + ": " + strerror(error));
    _exit(1);
  });
  Detach(upload.SendTo(started.getArchive()));

  std::error_code no_size;
  const uint64_t size = std::filesystem::file_size(path, no_size);
  ProgressBar bar(!arguments.json() && !no_size);
  const auto shown =
      ShowPosition(connection, bar, "Importing", file, size).eagerlyEvaluate(nullptr);
  const auto done = connection.Wait(started.getJob().waitRequest().send());
  bar.End();
  for (const auto warning : done.getWarnings()) Notify("warning: " + std::string(warning));
  auto sandbox = done.getSandbox();
  choice.Populate(connection, sandbox);
  const auto made = connection.Wait(sandbox.inspectRequest().send());
  const rpc::SandboxInfo::Reader info = made.getInfo();
  Print(arguments.json() ? ReportSandbox(info, true)
                         : ReportSandboxState(AsView(info.getName()), StateName(info), false));
  return 0;
}

constexpr Option kExportOptions[] = {
    {"NAME", "", "The sandbox's name", Option::kRequired},
    {"FILE", "", "A file, a directory, or - for standard output", Option::kRequired},
    {"--no-checkpoints", "",
     "Leave out the checkpoints, which hold files that were deleted since"}};
constexpr Option kSandboxImportOptions[] = {
    {"NAME", "", "The name that it gets here", Option::kRequired},
    {"FILE", "", "What `sandbox export` wrote, or - for standard input", Option::kRequired},
    {"--trust", "", "Give it the archive's mounts, git remote, secrets and network"}};

}  // namespace

constexpr Command kSandboxExport{
    .name = "sandbox export",
    .usage = "NAME FILE [--no-checkpoints]",
    .summary = "Write a sandbox and its chats to an archive, for another node",
    .details =
        "The sandbox goes on. The archive has its files, spec, image, checkpoints and artifacts,\n"
        "and no processes or host mounts.",
    .example = "splox-node sandbox export dev dev.tar.zst",
    .groups = {{"Options", kExportOptions}},
    .run = ExportSandbox,
};

constexpr Command kSandboxImport{
    .name = "sandbox import",
    .usage = "NAME FILE [--trust] [SPEC]",
    .summary = "Create a sandbox and its chats from an archive",
    .details = "What SPEC sets takes the place of the archive's.",
    .example = "splox-node sandbox import dev dev.tar.zst --harness ./my-harness",
    .groups = {{"Options", kSandboxImportOptions}, kSpecGroup},
    .run = ImportSandbox,
};

}  // namespace splox::cli
