#include "toolhost/tool_host.h"

#include <nlohmann/json.hpp>

#include "toolhost/projection.h"

namespace splox::toolhost {
namespace {

// This kind of error never reaches a caller. It means that the host did nothing, because the
// harness's dependencies must be installed first.
constexpr char kWantsInstall[] = "install";

constexpr double kIdleScanSeconds = 30;

ToolResult InterpretFrame(const std::string& frame, bool can_install) {
  CheckJson(frame);
  if (const auto value = MemberText(frame, "value"); !value.empty()) {
    return ToolResult::Value(std::string(value));
  }
  if (const auto wanted = MemberText(frame, "install"); can_install && !wanted.empty()) {
    return ToolResult::Error(kWantsInstall, std::string(wanted));
  }
  const Json reply = ParseJson(frame);
  if (reply.contains("stale")) return ToolResult::Error(kStale, "");
  const std::string kind = reply.at("error").at("kind");
  const bool known = kind == error_kind::kInvalidArguments || kind == error_kind::kUnknownTool ||
                     kind == error_kind::kDenied;
  return ToolResult::Error(known ? kind : error_kind::kFailed, reply.at("error").at("message"));
}

}  // namespace

ToolResult InterpretReply(const std::string& frame) {
  return InterpretFrame(frame, /*can_install=*/false);
}

ToolHost::ToolHost(jail::Jail& jail, std::vector<std::string> env, const std::string& token,
                   Install install)
    : jail_(kj::addRef(jail)),
      env_(std::move(env)),
      token_(token),
      install_(std::move(install)),
      output_(std::make_shared<HostInterpreter::Output>()) {
  env_.push_back("SPLOX_RUN_TOKEN=" + token);
  Start();
}

ToolHost::~ToolHost() noexcept {
  *output_ = nullptr;
  interpreter_->Kill("the run ended");
}

void ToolHost::Start() {
  scan_ = nullptr;
  interpreter_ =
      std::make_shared<HostInterpreter>(*jail_, env_, [output = output_](std::string_view text) {
        if (*output) (*output)(text);
      });
}

Task<ToolResult> ToolHost::Ask(std::string request, double timeout_seconds, OnCancel on_cancel) {
  const uint64_t call = on_cancel == OnCancel::kStop ? ++stoppable_calls_ : 0;
  if (call != 0) request = WithMember(std::move(request), "id", std::to_string(call));
  ToolResult reply = co_await AskOnce(request, timeout_seconds, on_cancel, call);
  if (reply.kind != kWantsInstall) co_return reply;
  const std::string failure = co_await InstallAndTell(reply.text);
  request = WithMember(std::move(request), "install_failure", EncodeJsonString(failure));
  reply = co_await AskOnce(request, timeout_seconds, on_cancel, call);
  if (reply.kind != kWantsInstall) co_return reply;
  co_return ToolResult::Error(error_kind::kCrashed, "the tool host broke its protocol");
}

// The run's log gets a line for each installation that the run waits for. A failure that came
// earlier is logged only once.
Task<std::string> ToolHost::InstallAndTell(std::string wanted) {
  const Json asked = ParseJson(wanted);
  const std::string files = asked.at("files"), digest = asked.at("digest");
  const auto tell = [this](const std::string& text) {
    if (*output_) (*output_)(text + "\n");
  };
  const std::function<void()> on_wait = [&] {
    tell("Applying the harness's " + files + ".");
    told_of_install_ = false;
  };
  const std::string failure = co_await install_(digest, on_wait);
  if (!failure.empty() && !std::exchange(told_of_install_, true)) {
    tell("The harness's dependencies are not installed. " + failure);
  }
  co_return failure;
}

kj::Promise<void> ToolHost::UpdateSkills() {
  if (!interpreter_->alive()) return kj::READY_NOW;
  const std::string request = ScanRequest{.is_idle = true}.Encode();
  auto scanned = interpreter_->Exchange(request, kIdleScanSeconds).Promise();
  return jail_->loop()
      .RunToEnd(scanned.attach(std::shared_ptr(interpreter_)))
      .then([](const ToolResult&) {}, [](kj::Exception&&) {});
}

Task<ToolResult> ToolHost::AskOnce(const std::string& request, double timeout_seconds,
                                   OnCancel on_cancel, uint64_t call) {
  if (!interpreter_->alive()) Start();
  const std::shared_ptr<HostInterpreter> interpreter = interpreter_;
  auto exchange = interpreter->Exchange(request, timeout_seconds, call).Promise().fork();
  bool answered = false;
  KJ_DEFER(if (!answered) {
    if (on_cancel == OnCancel::kStop) interpreter->Stop(call);
    if (on_cancel == OnCancel::kRestart) {
      interpreter->Kill("the tool host was restarted because another call was cancelled");
    }
    jail_->loop().Detach(exchange.addBranch().ignoreResult().attach(std::shared_ptr(interpreter)));
  });
  ToolResult reply = co_await exchange.addBranch();
  answered = true;
  if (!reply.ok()) co_return reply;
  try {
    const size_t bytes = reply.text.size();
    auto interpret = [frame = std::move(reply.text), can_install = install_ != nullptr] {
      return InterpretFrame(frame, can_install);
    };
    co_return co_await jail_->loop().ComputeBySize<ToolResult>(bytes, std::move(interpret));
  } catch (...) {
    const std::string why = "the tool host sent a bad reply: " + CurrentFailure();
    interpreter->Kill(why);
    co_return ToolResult::Error(error_kind::kCrashed, why);
  }
}

Task<ToolResult> ToolHost::Rescan(double timeout_seconds, Use use) {
  std::string request = ScanRequest{.is_idle = use == Use::kIdle}.Encode();
  const ToolResult reply = co_await Ask(std::move(request), timeout_seconds);
  if (!reply.ok()) co_return reply;
  const Json scan = ParseJson(reply.text);
  const std::string version = Dump(scan.at("version"));
  if (!scan_ || scan_->version != version) {
    scan_ = std::make_shared<Scan>(Scan{version, scan.at("files"), scan.at("hooks")});
  }
  co_return reply;
}

Task<ToolResult> ToolHost::Describe(std::shared_ptr<Scan> scan, std::string file,
                                    double timeout_seconds) {
  if (scan->described.contains(file)) co_return ToolResult::Value("null");
  std::string request = DescribeRequest{file}.Encode();
  ToolResult reply = co_await Ask(std::move(request), timeout_seconds);
  if (reply.kind == error_kind::kCrashed || reply.kind == error_kind::kTimeout) {
    reply.text = "while importing tools/" + file + ".py: " + reply.text;
  }
  if (!reply.ok()) co_return reply;
  std::vector<Tool> tools;
  for (const std::string_view entry : ElementTexts(reply.text)) {
    tools.push_back(ParseTool(entry));
    tools.back().file = file;
  }
  scan->described.emplace(file, std::move(tools));
  co_return reply;
}

}  // namespace splox::toolhost
