#include "supervisor/runs/sandbox_changes.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/descriptors.h"
#include "base/wording.h"
#include "rpc/run_event.h"
#include "supervisor/runs/sandbox_prompt.h"

namespace splox {
namespace {

constexpr char kWithoutDisk[] = "none";
constexpr size_t kMostLossesNamed = 20;

// FNV-1a. The result is stored, so it must be the same in every build.
std::string WordFor(std::string_view text) {
  uint64_t hash = 14695981039346656037ULL;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 1099511628211ULL;
  std::ostringstream word;
  word << std::hex << (hash >> 16);
  return word.str();
}

SandboxPlace ReadPlace(std::string_view text) {
  SandboxPlace place;
  std::istringstream words{std::string(text)};
  words >> place.sandbox >> place.disk >> place.jail >> place.network;
  return place;
}

// Whether a script has an `&` that is no part of `&&` or of a redirection, or detaches a program.
bool MayLeaveProcesses(std::string_view script) {
  char quote = 0;
  for (size_t at = 0; at < script.size(); ++at) {
    const char c = script[at];
    if (c == '\\' && quote != '\'') {
      ++at;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '&' && at > 0 &&
               std::string_view("&<>|").find(script[at - 1]) == std::string_view::npos &&
               !script.substr(at).starts_with("&&") && !script.substr(at).starts_with("&>")) {
      return true;
    }
  }
  return script.find("setsid ") != std::string_view::npos ||
         script.find("nohup ") != std::string_view::npos;
}

// Returns the value of a string member, or `absent` if there is none or it is empty.
std::string TextOr(std::string_view object, const char* key, const char* absent = "") {
  const std::string_view text = MemberText(object, key);
  return text.starts_with('"') && text.size() > 2 ? ParseJson(text).get<std::string>() : absent;
}

// The processes that a chat's calls have started, and not seen end.
class ChatProcesses {
 public:
  void Note(std::string_view tool, std::string_view arguments, std::string_view result) {
    const std::string target = TextOr(arguments, "target", "sandbox");
    if (target != "sandbox") return;
    const std::string command = TextOr(arguments, "command");
    if (tool == "compute_exec") NoteCommand(command, result);
    if (tool == "compute_shell") NoteShell(command, arguments, result);
    if (tool == "compute_python") {
      const std::string_view status = MemberWord(result, "status");
      Set("the Python context " + Quoted(TextOr(arguments, "context", "main")),
          status != "exited" && status != "signaled" && status != "oom");
    }
    if (tool == "compute_computer") Set("the desktop with its windows", true);
    const std::string_view exit_code = MemberText(result, "exit_code");
    if (tool == "compute_job" && !exit_code.empty() && exit_code != "null")
      Set(TextOr(result, "job"), false);
  }

  // A slow command's result arrives as a message, which names the job.
  void NoteMessage(std::string_view text) {
    std::erase_if(alive_, [&](const auto& process) {
      return text.starts_with(kFromTheNode + ("The operation " + process.first + " "));
    });
  }

  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    for (const auto& [name, command] : alive_) {
      if (names.size() == kMostLossesNamed) {
        names.emplace_back("others");
        break;
      }
      names.push_back(name + (command.empty() ? "" : " (" + Quoted(command) + ")"));
    }
    return names;
  }

 private:
  void Set(const std::string& name, bool is_alive, const std::string& command = "") {
    if (is_alive) alive_.try_emplace(name, command);
    if (!is_alive) alive_.erase(name);
  }

  void NoteCommand(const std::string& command, std::string_view result) {
    const std::string job = TextOr(result, "job") + TextOr(result, "operation_id");
    if (!job.empty()) return Set(job, true, command);
    if (MayLeaveProcesses(command)) Set("whatever " + Quoted(command) + " left running", true);
  }

  void NoteShell(const std::string& command, std::string_view arguments, std::string_view result) {
    if (TextOr(arguments, "op").empty()) {
      return Set("the shell " + Quoted(TextOr(arguments, "shell", "main")), true);
    }
    const std::string terminal = TextOr(result, "session_id");
    if (terminal.empty() || terminal.find('@') != std::string::npos) return;  // On an SSH host.
    Set("the terminal " + terminal, MemberWord(result, "status") == "alive", command);
  }

  std::map<std::string, std::string> alive_;  // By name, each with its command if it has one.
};

std::vector<std::string> ProcessesIn(const std::string& jail,
                                     const std::vector<std::string>& messages) {
  ChatProcesses processes;
  std::map<std::string_view, std::string_view> arguments;  // Of the last reply's calls, by id.
  for (const std::string& message : messages) {
    const rpc::EventView event(message);
    if (event.role() == rpc::MessageRole::kAssistant) {
      arguments.clear();
      for (const std::string_view call : ElementTexts(event.calls_json()))
        arguments[MemberText(call, "id")] = MemberText(call, "arguments");
    } else if (ReadPlace(MemberWord(message, "place")).jail == jail) {
      processes.NoteMessage(MemberWord(message, "text"));
      if (event.result_json().empty()) continue;
      processes.Note(MemberWord(message, "name"), arguments[event.call_id_json()],
                     event.result_json());
    }
  }
  return processes.Names();
}

// Returns empty text if the sandbox has the same files as before.
std::string DescribeFiles(const SandboxPlace& before, const SandboxPlace& now) {
  if (before.sandbox == now.sandbox) {
    if (before.disk == now.disk) return "";
    return "The sandbox's files went back to a checkpoint, except for its mounts. Check any that "
           "you rely on.";
  }
  if (before.disk == kWithoutDisk || now.disk == kWithoutDisk) {
    return "This is a new sandbox. The files of the earlier one are not here, except for its "
           "mounts.";
  }
  return "This chat has moved to another sandbox, such as a copy of the earlier one. Check any "
         "file that you rely on.";
}

}  // namespace

SandboxPlace SandboxPlace::Of(Sandbox& sandbox) {
  // While the host runs, the kernel gives no two jails both the same pid and the same cookie.
  static const std::string kBoot = TryReadFile("/proc/sys/kernel/random/boot_id").value_or("");
  const jail::Jail& jail = sandbox.jail();
  const std::string process =
      std::to_string(jail.pid()) + " " + std::to_string(jail.facts().network());
  return {WordFor(sandbox.id()),
          sandbox.identity().ephemeral ? kWithoutDisk : WordFor(sandbox.disk().name()),
          WordFor(kBoot + sandbox.id() + process), WordFor(sandbox.spec().network.Text())};
}

SandboxLosses SandboxLosses::Find(const std::vector<std::string>& messages,
                                  const SandboxPlace& now) {
  const auto last = std::find_if(messages.rbegin(), messages.rend(), [](const std::string& event) {
    return !MemberWord(event, "place").empty();
  });
  if (last == messages.rend()) return {"", now.network};
  const SandboxPlace before = ReadPlace(MemberWord(*last, "place"));
  if (before.jail == now.jail) return {"", before.network};
  std::string text = DescribeFiles(before, now);
  const std::vector<std::string> processes = ProcessesIn(before.jail, messages);
  if (!processes.empty()) {
    text += text.empty() ? "The sandbox was restarted, and kept its files." : "";
    text += " These are gone, with all that they held in memory: " + Join(processes) + ".";
  }
  return {text, before.network};
}

void SandboxChanges::Begin(SandboxPlace now, SandboxLosses losses) {
  known_ = std::move(now);
  known_->network = std::move(losses.network);
  losses_ = std::move(losses.text);
}

bool SandboxChanges::HasNotice(const Sandbox& sandbox) const {
  return is_wanted && known_ &&
         (!losses_.empty() || known_->network != WordFor(sandbox.spec().network.Text()));
}

std::string SandboxChanges::TakeNotice(const Sandbox& sandbox) {
  std::string text = std::exchange(losses_, {});
  const NetworkSpec& network = sandbox.spec().network;
  const std::string word = WordFor(network.Text());
  if (known_ && std::exchange(known_->network, word) != word) {
    text += text.empty() ? "" : " ";
    text += "The network's rules have changed. " + DescribeNetwork(network);
  }
  return kFromTheNode + text;
}

void SandboxChanges::Mark(std::string& event) const {
  if (!is_wanted || !known_ || !losses_.empty()) return;
  const rpc::MessageRole role = rpc::EventView(event).role();
  const bool has_place =
      role == rpc::MessageRole::kTool
          ? IsSandboxTool(MemberWord(event, "name"))
          : role == rpc::MessageRole::kUser && MemberWord(event, "text").starts_with(kFromTheNode);
  if (!has_place) return;
  const std::string place =
      Join({known_->sandbox, known_->disk, known_->jail, known_->network}, " ");
  event = WithMember(std::move(event), "place", EncodeJsonString(place));
}

}  // namespace splox
