// Holds an agent's answer to the JSON schema that its caller gave.
#pragma once

#include <string>
#include <string_view>

namespace splox::loop {

struct CheckedAnswer {
  std::string json;     // The value alone, without the code fence or the words around it.
  std::string problem;  // Empty if it matches.
};

// Throws if the schema asks for something that cannot be checked.
CheckedAnswer CheckAnswer(std::string_view answer, std::string_view schema);

// The end of the system prompt, and the message that answers a `problem`.
std::string SchemaInstruction(std::string_view schema);
std::string SchemaCorrection(std::string_view problem);

}  // namespace splox::loop
