#include "supervisor/cli/hand_over.h"

#include <fstream>

#include "supervisor/cli/host_process.h"
#include "supervisor/cli/locations.h"

namespace splox::cli {

int HandOver(const Arguments&) {
  std::vector<std::string> argv;
  std::ifstream own("/proc/self/cmdline");
  for (std::string word; std::getline(own, word, '\0');) argv.push_back(word);
  argv.at(0) = OwnExecutable().replace_filename("splox-client");
  Program(std::move(argv)).Exec();
}

}  // namespace splox::cli
