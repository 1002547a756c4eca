// Writes the imported harness to disk.
#pragma once

#include "importer/plan.h"
#include "importer/syntax/text_file.h"

namespace splox::importer {

// `directory` must be missing or empty. If this throws, nothing is left of the attempt.
void WriteHarness(const Files& files, const fs::path& directory);

}  // namespace splox::importer
