// Checks an agent's answer against the JSON schema that its caller gave.
#pragma once

#include <string>
#include <string_view>

namespace splox::loop {

struct CheckedAnswer {
  std::string json;     // The value alone, without the code fence or the words around it.
  std::string problem;  // Empty if the answer matches the schema.
};

// Throws if the schema asks for something that cannot be checked.
CheckedAnswer CheckAnswer(std::string_view answer, std::string_view schema);

// SchemaInstruction ends the system prompt. SchemaCorrection is the message that tells the model
// why its answer was refused.
std::string SchemaInstruction(std::string_view schema);
std::string SchemaCorrection(std::string_view problem);

}  // namespace splox::loop
