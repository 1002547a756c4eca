// Works out which tools an OpenProgram agent has. Its versions disagree about settings that are
// combined, so every limit in them applies, and a limit that is not understood leaves no tool.
#pragma once

#include "importer/tool_set.h"

namespace splox::importer {

struct OpenProgramTools {
  ToolSet tools;
  bool loads_skills = false;  // It has OpenProgram's tool `skill`.
};

// `setting` is the agent's `tools`. `config` is the state directory's config.json, if there is one.
OpenProgramTools ReadOpenProgramTools(const Value& setting, const Value& config);

// Whether one of a list of shell patterns matches the name.
bool MatchesAny(const Value& patterns, const std::string& name);

}  // namespace splox::importer
