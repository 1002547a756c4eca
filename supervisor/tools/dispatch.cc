#include "supervisor/tools/dispatch.h"

#include <nlohmann/json.hpp>

#include "base/wording.h"
#include "supervisor/runs/approvals.h"
#include "supervisor/runs/hooks.h"
#include "supervisor/runs/live_output.h"
#include "supervisor/sandboxes/audit_entry.h"
#include "supervisor/tools/arguments.h"
#include "supervisor/tools/call_arguments.h"
#include "supervisor/tools/listing.h"
#include "supervisor/tools/pictures.h"
#include "supervisor/tools/secret_markers.h"
#include "supervisor/tools/time_limit.h"

namespace splox {
namespace {

using toolhost::ToolHost;

constexpr size_t kMostArgumentBytes = 24 << 20;
constexpr double kUntimedSeconds = 1e8;

ToolResult Invalid(std::string message) {
  return ToolResult::Error(error_kind::kInvalidArguments, std::move(message));
}

// Carries out one call. To save a round trip, it first relies on the cached scan of the harness,
// and its first request names that scan's version. Until the tool host accepts the version, nothing
// has run and any result is *provisional*. If the scan is stale, the call starts over with a new
// one.
class Attempt {
 public:
  Attempt(const Dispatcher::Parts& parts, Run& run, std::string name, std::string arguments,
          double timeout_seconds, const Caller& caller)
      : parts_(parts),
        run_(run),
        successor_(caller.successor),
        host_(run.tool_host()),
        added_(caller.name != Caller::kSandbox ? run.FindAddedTool(name) : caller.tool),
        is_for_code_(caller.name == Caller::kSandbox),
        model_call_(caller.name != Caller::kSandbox ? run.open_calls.Begin(name) : ""),
        name_(std::move(name)),
        text_(std::move(arguments)),
        asked_timeout_(timeout_seconds),
        // An agent's limit is for its tools, and may be too short for a hook or an import.
        timeout_(timeout_seconds > 0 && run.events() == nullptr ? timeout_seconds
                                                                : run.config().tool_timeout),
        hook_timeout_(timeout_seconds > 0 && run.events() == nullptr
                          ? timeout_seconds
                          : HookRequestSeconds(run.config())),
        arguments_(parts.loop) {}

  Task<ToolResult> Go() {
    if (auto refusal = co_await SetArguments(std::move(text_))) co_return *refusal;
    // Code and clients with their own loop get unredacted results, so a marker in their arguments
    // is intended.
    if (!is_for_code_ && run_.events() != nullptr) {
      if (const auto why = WhyMarkerIsRefused(run_, text_)) co_return Invalid(*why);
    }
    if (host_ && (scan_ = host_->last_scan())) {
      provisional_ = true;
      const ToolResult result = co_await Proceed();
      if (!provisional_) co_return result;
    }
    provisional_ = false;
    if (host_) {
      const ToolResult scanned = co_await host_->Rescan(timeout_);
      if (!(scan_ = host_->last_scan()) || !scanned.ok()) co_return CannotAskHook(scanned);
    }
    co_return co_await Proceed();
  }

 private:
  Task<ToolResult> Proceed() {
    if (auto refusal = co_await FindTool()) co_return *refusal;
    if (const auto problem = co_await CheckArguments()) co_return Invalid(*problem);
    // A hook may have been added since the scan. An own tool's request would reveal that, but any
    // other tool needs this request to find out.
    if (HasHook("tools.before") || (provisional_ && tool_.file.empty())) {
      if (auto refusal = co_await AskBefore()) co_return *refusal;
    }
    ToolResult result = co_await Execute();
    if (live_output_) live_output_->Finish();
    if (!provisional_ && HasHook("tools.after")) {
      result = co_await AskAfter(run_, Hooked(), std::move(result), is_for_code_, hook_timeout_);
    }
    if (!is_for_code_) co_return WithPictures(run_, std::move(result));
    co_return tool_.package.empty() ? result : WithoutPictures(run_, std::move(result));
  }

  // Sets `tool_`, or returns the refusal.
  Task<std::optional<ToolResult>> FindTool() {
    if (added_ != nullptr) {
      tool_ = added_->tool;
    } else if (const Tool* projected = parts_.catalog.projection().Find(name_)) {
      const std::string why =
          parts_.catalog.WhyAbsent(run_.sandbox().tenant(), projected->package, name_);
      if (!why.empty()) {
        provisional_ = false;
        co_return ToolResult::Error(error_kind::kUnknownTool, name_ + " cannot be called: " + why);
      }
      tool_ = *projected;
    } else {
      auto found = co_await FindOwnTool(parts_.catalog, run_, scan_, name_, timeout_);
      if (auto* error = std::get_if<ToolResult>(&found)) {
        // A file that brought down the host is not imported a second time.
        if (!host_ || !host_->last_scan()) provisional_ = false;
        co_return *error;
      }
      tool_ = std::get<Tool>(std::move(found));
    }
    co_return std::nullopt;
  }

  Task<std::optional<ToolResult>> SetArguments(std::string text) {
    if (text.size() > kMostArgumentBytes)
      co_return Invalid("the arguments are larger than 24 MiB.");
    text_ = text.empty() ? "{}" : std::move(text);
    try {
      co_await arguments_.Parse(text_);
    } catch (...) {
      co_return Invalid("the arguments cannot be read as JSON: " + CurrentFailure());
    }
    co_return std::nullopt;
  }

  // Returns the problem, if any. Models often give null for an argument that they mean to leave
  // out. The check finds every such null of a native tool, whose arguments all have plain types.
  Task<std::optional<std::string>> CheckArguments() {
    const auto problem = co_await arguments_.Check(tool_);
    if ((!problem && tool_.native) || text_.find("null") == std::string::npos) co_return problem;
    auto remove = [tool = tool_, text = text_] { return WithoutNullOptions(tool, text); };
    text_ =
        co_await parts_.loop.ComputeOnThread<std::string>(std::move(remove), WorkKind::kParsing);
    co_await arguments_.Parse(text_);
    co_return co_await arguments_.Check(tool_);
  }

  bool HasHook(const char* hook) const { return scan_ && scan_->hooks.contains(hook); }

  Task<ToolResult> Ask(std::string request, ToolHost::OnCancel on_cancel, double seconds = 0) {
    if (seconds == 0) seconds = timeout_;
    if (provisional_) request = WithMember(std::move(request), "version", scan_->version);
    ToolResult reply = co_await host_->Ask(std::move(request), seconds, on_cancel);
    if (reply.kind != toolhost::kStale) {
      provisional_ = false;
    } else if (!provisional_) {
      reply = ToolResult::Error(error_kind::kCrashed, "the tool host broke its protocol");
    }
    co_return reply;
  }

  HookedCall Hooked() const { return {model_call_, name_, text_}; }

  static ToolResult CannotAskHook(const ToolResult& failure) {
    return ToolResult::Error(
        error_kind::kDenied,
        "the call was not run, because hooks/tools.py could not be asked: " + failure.text);
  }

  // Returns the refusal, if any.
  Task<std::optional<ToolResult>> AskBefore() {
    std::string request = EncodeBeforeHookRequest(run_, Hooked());
    const ToolResult reply =
        co_await Ask(std::move(request), ToolHost::OnCancel::kLetFinish, hook_timeout_);
    if (!reply.ok()) {
      if (!provisional_) RecordHookFailure(run_, "tools.before", reply.text);
      co_return CannotAskHook(reply);
    }
    RecordHook(run_, reply.text);
    const std::string verdict = ParseJson(MemberText(reply.text, "verdict"));
    if (verdict == "allow") co_return std::nullopt;
    if (verdict == "rewrite") co_return co_await Rewrite(reply.text);
    const std::string reason = ParseJson(MemberText(reply.text, "reason"));
    if (verdict == "ask") co_return co_await AskOperator(reason);
    co_return ToolResult::Error(error_kind::kDenied, reason);
  }

  Task<std::optional<ToolResult>> AskOperator(std::string reason) {
    if (!successor_) co_return co_await AwaitApproval(run_, name_, text_, reason);
    const auto ask_in = [&](Run& run) {
      return run.Tie<std::optional<ToolResult>>(
          [&] { return AwaitApproval(run, name_, text_, reason); });
    };
    try {
      co_return co_await ask_in(run_);
    } catch (...) {
      if (!run_.ended()) throw;
    }
    const std::shared_ptr<Run> successor = successor_();
    co_return co_await ask_in(*successor);
  }

  // Makes the call the one that `before` has answered with, or returns the refusal.
  Task<std::optional<ToolResult>> Rewrite(std::string answer) {
    std::string rewritten(MemberText(answer, "args"));
    if (auto refusal = co_await SetArguments(std::move(rewritten))) co_return refusal;
    if (const std::string name = ParseJson(MemberText(answer, "name")); name != name_) {
      const bool is_agents = !is_for_code_ && run_.events() != nullptr;
      if (is_agents && !run_.loop.tools.contains(name)) {
        co_return ToolResult::Error(error_kind::kUnknownTool,
                                    "hooks/tools.py changed the call to " + Quoted(name) +
                                        ", which is not one of this agent's tools.");
      }
      AuditEntry entry(Caller::kSandbox, "call", &run_.sandbox());
      entry.Add("run", run_.id()).Add("tool", name).Add("in_place_of", name_);
      co_await entry.AddLargeJsonAsText(parts_.loop, "arguments", text_);
      entry.WriteTo(parts_.audit);
      name_ = name;
      added_ = is_for_code_ ? nullptr : run_.FindAddedTool(name_);
      if (auto refusal = co_await FindTool()) co_return refusal;
    }
    const auto problem = co_await CheckArguments();
    if (!problem) co_return std::nullopt;
    co_return Invalid("as hooks/tools.py rewrote the arguments: " + *problem);
  }

  kj::Promise<ToolResult> Execute() {
    if (added_ != nullptr) {
      return Limited(
          added_->call(text_, {asked_timeout_ > 0 ? kUntimedSeconds : timeout_, model_call_}));
    }
    if (!tool_.package.empty()) {
      if (tool_.native) return ExecuteNative();
      // A service's own clock would go on while the caller's sandbox is paused.
      return Limited(
          parts_.packages.Call(run_, tool_, text_, asked_timeout_ > 0 ? kUntimedSeconds : 0));
    }
    return Ask(
        toolhost::CallRequest{tool_.file, tool_.function, text_, !model_call_.empty()}.Encode(),
        ToolHost::OnCancel::kStop, asked_timeout_);
  }

  kj::Promise<ToolResult> ExecuteNative() {
    FillDefaults(tool_, arguments_.json());
    FillWait(arguments_.json());
    if (asked_timeout_ == 0) return CallNative(0);
    if (!LowerTimeout(arguments_.json(), asked_timeout_))
      return Limited(CallNative(kUntimedSeconds));
    return CallNative(0).then([seconds = asked_timeout_](ToolResult result) {
      return ReportLimit(std::move(result), seconds);
    });
  }

  kj::Promise<ToolResult> CallNative(double worker_seconds) {
    return parts_.native_tools.Call(run_, name_, arguments_.json(), worker_seconds, ShowOutput());
  }

  // Followers must not see more than the call's event will have. A call from code has no event, and
  // tools.after may hide or change any part of a result.
  jail::OutputHandler ShowOutput() {
    if (model_call_.empty() || HasHook("tools.after")) return nullptr;
    return std::bind_front(&LiveOutput::Take, &live_output_.emplace(run_, model_call_));
  }

  kj::Promise<ToolResult> Limited(kj::Promise<ToolResult> call) {
    if (asked_timeout_ == 0) return call;
    return WithinLimit(run_, asked_timeout_, kj::mv(call));
  }

  const Dispatcher::Parts& parts_;
  Run& run_;
  const decltype(Caller::successor)& successor_;
  ToolHost* host_;
  const AddedTool* added_;
  bool is_for_code_;
  std::string model_call_;
  std::string name_;
  std::string text_;      // The arguments as JSON text.
  double asked_timeout_;  // This is zero if the caller set no limit.
  double timeout_;
  double hook_timeout_;
  CallArguments arguments_;
  Tool tool_;
  std::shared_ptr<toolhost::Scan> scan_;
  bool provisional_ = false;
  std::optional<LiveOutput> live_output_;
};

// Starts an audit entry for a call. A call's first entry is written before it runs, so that nothing
// can keep the call out of the log. A second follows if it fails.
AuditEntry EntryFor(Run& run, const std::string& tool, const Caller& caller) {
  AuditEntry entry(caller.name, "call", &run.sandbox());
  entry.Add("run", run.id()).Add("tool", tool);
  return entry;
}

Task<ToolResult> Perform(const Dispatcher::Parts& parts, Run& run, std::string name,
                         std::string arguments, double timeout_seconds, Caller caller) {
  Attempt attempt(parts, run, name, arguments, timeout_seconds, caller);
  AuditEntry entry = EntryFor(run, name, caller);
  co_await entry.AddLargeJsonAsText(parts.loop, "arguments", std::move(arguments));
  entry.WriteTo(parts.audit);
  ToolResult result;
  try {
    result = co_await attempt.Go();
  } catch (...) {
    result = ToolResult::Error(error_kind::kFailed, CurrentFailure());
  }
  if (!result.ok()) {
    const bool ran = result.kind != error_kind::kDenied &&
                     result.kind != error_kind::kUnknownTool &&
                     result.kind != error_kind::kInvalidArguments;
    EntryFor(run, name, caller)
        .Add("kind", result.kind)
        .Add(ran ? "failed" : "refused", result.text)
        .WriteTo(parts.audit);
  }
  co_return result;
}

}  // namespace

kj::Promise<ToolResult> Dispatcher::Call(std::shared_ptr<Run> run, std::string name,
                                         std::string arguments, double timeout_seconds,
                                         Caller caller) {
  if (!(timeout_seconds > 0)) timeout_seconds = 0;
  const bool outlasts_run = caller.successor != nullptr;
  const auto perform = [&] {
    return Perform(parts_, *run, std::move(name), std::move(arguments), timeout_seconds,
                   std::move(caller));
  };
  auto result = outlasts_run ? run->TieLoosely<ToolResult>(perform) : run->Tie<ToolResult>(perform);
  return result.attach(std::move(run));
}

}  // namespace splox
