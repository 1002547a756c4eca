#include "loop/answer_schema.h"

#include <optional>

#include "loop/schema_check.h"

namespace splox::loop {
namespace {

std::string_view Between(std::string_view text, size_t from, size_t until) {
  const bool is_found = from != std::string_view::npos && until != std::string_view::npos;
  return is_found && from <= until ? text.substr(from, until + 1 - from) : "";
}

// Models often put a code fence, or a sentence, around the JSON.
std::optional<Json> FindValue(std::string_view answer) {
  const size_t fence = answer.find("```");
  const std::string_view places[] = {
      answer, Between(answer, answer.find('\n', fence), answer.rfind("\n```")),
      Between(answer, answer.find('{'), answer.rfind('}')),
      Between(answer, answer.find('['), answer.rfind(']'))};
  for (const std::string_view place : places) {
    try {
      return ParseJson(place);
    } catch (const JsonError&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace

CheckedAnswer CheckAnswer(std::string_view answer, std::string_view schema) {
  const std::optional<Json> value = FindValue(answer);
  if (!value) return {.problem = "the answer is not valid JSON"};
  return {DumpJson(*value), FindSchemaFault(*value, ParseJson(schema))};
}

std::string SchemaInstruction(std::string_view schema) {
  return "# Your final answer\n\nA program reads your final answer. Write only JSON that matches "
         "this schema:\n\n" +
         std::string(schema);
}

std::string SchemaCorrection(std::string_view problem) {
  return "Your answer does not match its schema: " + std::string(problem) +
         ". Answer again, with only the corrected JSON.";
}

}  // namespace splox::loop
