#pragma once

#include "importer/plan.h"
#include "importer/syntax/text_file.h"

namespace splox::importer {

// Into a directory that is missing or empty. If it throws, nothing is left of the attempt.
void WriteHarness(const Files& files, const fs::path& directory);

}  // namespace splox::importer
