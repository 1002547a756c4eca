#include "supervisor/tools/ssh/relay.h"

#include <nlohmann/json.hpp>

#include "base/descriptors.h"
#include "jail/host/command.h"
#include "jail/protocol/ripgrep.h"
#include "supervisor/store/ids.h"
#include "supervisor/tools/arguments.h"
#include "supervisor/tools/time_limit.h"

namespace splox::ssh {
namespace {

constexpr double kRelayIdleSeconds = 300;
constexpr const char* kRelayArgv[] = {"python3", "-B", "-m", "splox_ssh"};

// In a relay, the native compute_grep finds this in place of ripgrep, and so searches the host.
MountSpec MountRemoteRipgrep(const ToolCatalog& catalog) {
  const std::filesystem::path folder = catalog.projection().directory().parent_path() / "ssh-rg";
  const std::filesystem::path program = folder / jail::kRipgrepProgram;
  std::filesystem::create_directories(folder);
  toolhost::ReplacePublicFile(program, "#!/bin/sh\nexec python3 -B -m splox_ssh.ripgrep \"$@\"\n");
  for (const auto& path : {folder, program}) permissions(path, std::filesystem::perms(0755));
  return {folder, jail::kRipgrepDirectory};
}

// The program gets `output` as its standard output, and `link` as descriptor 3.
std::vector<Fd> RelayDescriptors(Fd output, Fd link) {
  Pipe unread = MakePipe();
  std::vector<Fd> attached;
  attached.push_back(output.get() >= 0 ? std::move(output) : Duplicate(unread.write));
  attached.push_back(std::move(unread.write));
  attached.push_back(std::move(link));
  attached.push_back(std::move(unread.read));
  return attached;
}

// How long a call may wait for the command that it runs.
double AskedSeconds(const Json& arguments) {
  double seconds = 0;
  for (const char* key : {"timeout", "timeout_seconds"}) {
    const auto asked = arguments.find(key);
    if (asked != arguments.end() && asked->is_number()) seconds = std::max<double>(seconds, *asked);
  }
  return seconds;
}

ToolResult ExplainSilentRelay(const jail::Outcome& outcome, double seconds) {
  if (outcome.kind == jail::Outcome::Kind::kTimeout) {
    const kj::String message = kj::str("the SSH host did not finish the call in ", seconds,
                                       " s. It may have done all, part or none of its work.");
    return ToolResult::Error(error_kind::kTimeout, message.cStr());
  }
  return ToolResult::Error(error_kind::kCrashed, "the node's program for SSH ended with status " +
                                                     std::to_string(outcome.code) + ". " +
                                                     outcome.message);
}

}  // namespace

std::shared_ptr<Relay> Relays::Find(Sandbox& caller, const std::string& id) const {
  const auto found = open_.find({caller.id(), id});
  return found == open_.end() ? nullptr : found->second;
}

std::shared_ptr<Relay> Relays::Open(Sandbox& caller, const std::string& id) {
  if (auto relay = Find(caller, id)) return relay;
  auto caller_ended = caller.jail().WhenEnded();
  auto relay = std::make_shared<Relay>(*this, caller, id);
  open_[relay->key_] = relay;
  auto closing = kj::newPromiseAndFulfiller<void>();
  relay->closed_ = kj::mv(closing.fulfiller);
  auto over = closing.promise.exclusiveJoin(kj::mv(caller_ended))
                  .exclusiveJoin(relay->AwaitIdleness().Promise())
                  .catch_([](kj::Exception&&) {});
  loop_.Detach(
      over.then([relay] { relay->Close("the sandbox stopped"); }).attach(std::shared_ptr(relay)));
  return relay;
}

void Relays::CloseAll(const std::string& why) {
  while (!open_.empty()) open_.begin()->second->Close(why);
}

void Relays::CloseChanged() {
  for (const auto& [key, relay] : std::map(open_)) {
    const auto& hosts = relay->grants_.config.ssh;
    const auto now = hosts.find(key.second);
    if (now == hosts.end() || now->second != relay->host_)
      relay->Close("the operator has changed or withdrawn [ssh." + key.second + "]");
  }
}

Relay::Relay(Relays& relays, Sandbox& caller, const std::string& id)
    : relays_(relays),
      key_(caller.id(), id),
      grants_(caller.grants()),
      host_(grants_.config.ssh.at(id)),
      sandbox_(relays.sandboxes_.Make(
          {.mounts = {MountRemoteRipgrep(relays.catalog_)}},
          network::ServiceAccess{"compute", caller.weak_from_this(), {host_.address}, {}})),
      run_(relays.config_, sandbox_, NewRunId()) {}

kj::Promise<ToolResult> Relay::Call(std::string tool, const Json& arguments, double seconds,
                                    Fd output) {
  const Json host{{"id", key_.second},
                  {"host", host_.address.Host()},
                  {"port", host_.address.port},
                  {"user", host_.user},
                  {"host_keys", host_.host_keys}};
  std::string request = ObjectText(
      {{"tool", EncodeJsonString(tool)}, {"args", Dump(arguments)}, {"host", Dump(host)}});
  was_used_ = true;
  auto answered = run_.Tie<ToolResult>([&] {
    return Converse(std::move(request), seconds + AskedSeconds(arguments), std::move(output));
  });
  return answered.attach(shared_from_this());
}

Task<ToolResult> Relay::Converse(std::string request, double seconds, Fd output) {
  ++calls_;
  KJ_DEFER(--calls_);
  co_await sandbox_->Start();
  SocketPair link = MakeSocketPair();
  jail::FrameStream stream(relays_.loop_, std::move(link.ours));
  jail::Exec exec = sandbox_->environment().PrepareCommand("", "", {});
  for (const char* argument : kRelayArgv) exec.add_argv(argument);
  exec.set_descriptors(3);
  jail::Command command(sandbox_->jail(), std::move(exec),
                        RelayDescriptors(std::move(output), std::move(link.theirs)));
  auto ended = command.Wait(seconds).Promise().eagerlyEvaluate(nullptr);

  stream.Send(jail::EncodeFrame(request));
  for (;;) {
    const std::optional<std::string> frame = co_await stream.Receive();
    if (!frame) co_return ExplainSilentRelay(co_await ended, seconds);
    const std::string_view tool = MemberText(*frame, "native");
    ToolResult result;
    if (!tool.empty()) {
      auto called = CallInRelay(ParseJson(tool), ParseJson(MemberText(*frame, "args")));
      result = co_await called;
    } else if (!MemberText(*frame, "identity").empty()) {
      result = ToolResult::Value(EncodeJsonString(ReadOperatorFile(host_.identity_file)));
    } else {
      co_await ended;
      co_return toolhost::InterpretReply(*frame);
    }
    stream.Send(jail::EncodeFrame(result.ok()
                                      ? ObjectText({{"value", result.text}})
                                      : ObjectText({{"kind", EncodeJsonString(result.kind)},
                                                    {"error", EncodeJsonString(result.text)}})));
  }
}

Task<ToolResult> Relay::CallInRelay(std::string tool, Json arguments) {
  const Tool* described = relays_.catalog_.projection().Find(tool);
  if (described == nullptr || !described->native) Fail(tool + " is no native tool");
  if (const auto problem = FindProblem(*described, arguments)) Fail(*problem);
  FillDefaults(*described, arguments);
  FillWait(arguments);
  co_return co_await relays_.call_native_(run_, tool, arguments);
}

// A terminal that is alive counts as use.
Task<void> Relay::AwaitIdleness() {
  for (;;) {
    co_await relays_.loop_.After(kRelayIdleSeconds);
    if (std::exchange(was_used_, false) || calls_ > 0) continue;
    const Json list{{"op", "list"}};
    const ToolResult listed = co_await CallInRelay("compute_shell", list);
    const auto is_alive = [](const Json& session) { return session.at("status") == "alive"; };
    const bool has_terminal =
        listed.ok() && std::ranges::any_of(ParseJson(listed.text).at("sessions"), is_alive);
    if (!has_terminal && !was_used_) co_return;
  }
}

void Relay::Close(const std::string& why) {
  if (run_.ended()) return;
  const auto self = shared_from_this();
  relays_.open_.erase(key_);
  run_.End(why);
  closed_->fulfill();
  relays_.loop_.Detach(sandbox_->Remove());
}

}  // namespace splox::ssh
