#include "guest/sessions/shell_tool.h"

#include <set>

#include "guest/sessions/interpreter.h"
#include "guest/sessions/series.h"
#include "guest/sessions/terminal_session.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

constexpr Series kTerminals{"sh-", "session_id", "op", 8};

struct Use {
  const char* argument;
  std::set<std::string_view> ops;  // The empty one stands for a call without `op`.
  const char* purpose;
};

// An argument that a call has no use for is refused, since the caller meant something else.
void RefuseStrayArguments(const Call& call, const std::string& op) {
  static const Use kUses[] = {
      {"command", {"", "open"}, R"(op="open", or a call without op. To type it, use "chars")"},
      {"workdir", {"open"}, R"(op="open". In a shell that is open, use cd)"},
      {"chars", {"write"}, R"(op="write")"},
      {"session_id", {"write", "read", "peek", "kill"}, "the ops write, read, peek and kill"},
  };
  for (const auto& [argument, ops, purpose] : kUses) {
    if (call[argument].get_ref<const std::string&>().empty() || ops.contains(op)) continue;
    throw InvalidArguments{std::string("\"") + argument + "\" is only for " + purpose + "."};
  }
}

ToolAnswer OpenTerminal(Call& call) {
  const auto& command = call["command"].get_ref<const std::string&>();
  if (command.size() > kMaxScriptBytes || command.find('\0') != std::string::npos) {
    throw InvalidArguments{
        "the command is longer than 1 MiB, or holds a NUL. Write such data to a file."};
  }
  return kTerminals.Start(call, ServeTerminal);
}

Result ListTerminals(Call& call) {
  Result listed = Result::array();
  for (Result& state : kTerminals.AskAll(call, "describe")) {
    if (state["status"] == "alive" || state["unread"] == true) listed.push_back(std::move(state));
  }
  return {{"sessions", std::move(listed)}};
}

ToolAnswer CallTerminal(Call& call) {
  const std::string name = call["session_id"];
  if (name.empty()) throw InvalidArguments{R"("session_id" is required. op="open" returns one.)"};
  const Fd connection = kTerminals.Connect(name);
  if (connection.get() >= 0) return AskSession(call, connection, call.request());
  Fail("there is no terminal \"" + name.substr(0, 40) +
       R"(". op="list" shows those that are open; none survives a stop of the sandbox.)");
}

}  // namespace

ToolAnswer CallShell(Call& call) {
  const std::string op = call["op"].is_null() ? "" : call["op"].get<std::string>();
  RefuseStrayArguments(call, op);
  if (op == "open") return OpenTerminal(call);
  if (op == "list") return AnswerWith([&] { return ListTerminals(call); });
  if (!op.empty()) return CallTerminal(call);
  if (call["command"].get_ref<const std::string&>().empty()) {
    throw InvalidArguments{R"(give "command" to run one, or "op" to use a terminal.)"};
  }
  return CallInterpreter(call, kShell);
}

}  // namespace splox::jail
