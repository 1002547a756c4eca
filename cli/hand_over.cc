#include "cli/hand_over.h"

#include <fstream>

#include "cli/host_process.h"
#include "cli/node/locations.h"

namespace splox::cli {

void HandOverTo(const char* program) {
  std::vector<std::string> argv;
  std::ifstream own("/proc/self/cmdline");
  for (std::string word; std::getline(own, word, '\0');) argv.push_back(word);
  argv.at(0) = OwnExecutable().replace_filename(program);
  Program(std::move(argv)).Exec();
}

int HandOver(const Arguments&) { HandOverTo("splox-client"); }

}  // namespace splox::cli
