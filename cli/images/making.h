// Imports or commits an image and names it, with a progress bar. Both functions print the result,
// and return the exit status.
#pragma once

#include "cli/images/sources.h"

namespace splox::cli {

int ImportImage(const Arguments& arguments, const std::string& name, const ImageSource& source);
int CommitImage(const Arguments& arguments, const std::string& sandbox, const std::string& name);

}  // namespace splox::cli
