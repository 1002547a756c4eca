// The command table in the language of each shell. The templates in this folder read it.
#pragma once

#include <string>

namespace splox::cli::manual {

std::string BashTable();
std::string ZshTable();
std::string FishTable();

}  // namespace splox::cli::manual
