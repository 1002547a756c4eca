// Writes the command table in the language of each shell, for the completion templates in this
// folder.
#pragma once

#include <string>

namespace splox::cli::manual {

std::string BashTable();
std::string ZshTable();
std::string FishTable();

}  // namespace splox::cli::manual
