#include "cli/hand_over.h"

#include "base/descriptors.h"
#include "base/split.h"
#include "cli/node/locations.h"
#include "cli/program.h"

namespace splox::cli {

void HandOverTo(const char* program) {
  std::vector<std::string> argv = Split(ReadFile("/proc/self/cmdline"), '\0');
  argv.at(0) = OwnExecutable().replace_filename(program);
  Program(std::move(argv)).Exec();
}

int HandOver(const Arguments&) { HandOverTo("splox-client"); }

}  // namespace splox::cli
