#include "supervisor/runs/code_agents.h"

#include "base/errors.h"
#include "base/json_text.h"
#include "base/wording.h"

namespace splox {

std::string CodeAgents::Declaration(const std::string& name) const {
  const auto found = specs.find(name);
  if (found == specs.end()) Fail("the code that started this run gave no agent " + Quoted(name));
  CheckJson(found->second);
  return ObjectText({{"program", EncodeJsonString(program)}, {"spec", found->second}});
}

}  // namespace splox
