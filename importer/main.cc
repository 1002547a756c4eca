// splox-import: `splox-node harness import`, which needs the parsers that the CLI does without.
#include "cli/commands/commands.h"
#include "cli/entry.h"
#include "cli/standard_streams.h"
#include "importer/destination.h"
#include "importer/frameworks/frameworks.h"
#include "importer/harness_files.h"
#include "importer/report.h"

namespace splox::importer {
namespace {

int Import(const cli::Arguments& arguments) {
  const std::string source = arguments.Text("SOURCE"), directory = arguments.Text("DIR");
  Plan plan = ReadSource(source, arguments.Text("--environment"));
  Files files = HarnessFiles(plan);
  const Report report(plan, files, source, directory);
  files["README.md"] = {report.Readme()};
  WriteHarness(files, directory);
  cli::Print(arguments.json() ? report.JsonLine() : report.Text());
  return 0;
}

}  // namespace
}  // namespace splox::importer

int main(int argc, char** argv) {
  using namespace splox::cli;
  Command command = kHarnessImport;
  command.run = splox::importer::Import;
  const Command* const commands[] = {&kHarness, &command};
  Main(commands, argc, argv, nullptr);
}
