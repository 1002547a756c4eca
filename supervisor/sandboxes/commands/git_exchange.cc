#include "supervisor/sandboxes/commands/git_exchange.h"

#include <nlohmann/json.hpp>

#include "base/config_advice.h"
#include "base/descriptors.h"
#include "base/wording.h"
#include "jail/protocol/layout.h"
#include "supervisor/sandboxes/commands/environment.h"
#include "supervisor/sandboxes/commands/worker_call.h"
#include "supervisor/sandboxes/eval_fork.h"

namespace splox::git {
namespace {

constexpr char kHarness[] = "~/harness";
constexpr char kOrigin[] = "origin";

// One clone, pull or push. Each step inside the sandbox gets the tool's arguments and the results
// of earlier steps. The answers of those steps are as untrusted as the checkout itself.
class Exchange {
 public:
  Exchange(Mirrors& mirrors, Sandbox& sandbox, jail::Jail& jail, const Variables& variables,
           Json arguments)
      : mirrors_(mirrors),
        jail_(kj::addRef(jail)),
        env_(Environment(sandbox.spec().login, sandbox.environment().PlainVariables(), variables)),
        harness_(sandbox.spec().login.Absolute(kHarness)),
        granted_(sandbox.grants().config),
        // An admin's sandbox may always reach its harness's origin. A tenant's needs a grant.
        origin_(sandbox.tenant().empty() ? sandbox.spec().harness_git.url : ""),
        is_trial_(IsEvalFork(sandbox)),
        facts_(std::move(arguments)) {}

  Task<ToolResult> Clone() {
    const auto remote = Allow(facts_["url"]);
    if (!remote) co_return error_;
    facts_["remote"] = kOrigin;
    facts_["url"] = remote->address;
    Link link = mirrors_.Open(*remote);
    if (!co_await FetchFor("repo:clone", link)) co_return error_;
    co_return Answer();
  }

  Task<ToolResult> Pull() {
    const auto remote = co_await Survey();
    if (!remote) co_return error_;
    facts_["branch"] = answer_.at("upstream");
    Link link = mirrors_.Open(*remote);
    if (!co_await FetchFor("repo:merge", link)) co_return error_;
    co_return Answer();
  }

  Task<ToolResult> Push() {
    const auto remote = co_await Survey();
    if (!remote) co_return error_;
    if (is_trial_ && remote->address.starts_with('/')) {
      co_return ToolResult::Error(error_kind::kDenied,
                                  "an eval's trial cannot change the host's files, so it cannot "
                                  "push to " +
                                      remote->address + ".");
    }
    if (!remote->may_push) {
      co_return ToolResult::Error(
          error_kind::kDenied, "this node does not push to " + remote->address +
                                   ". The operator can allow it with push = true in [remotes." +
                                   remote->name + "]." + kReloadAdvice + " Your commits are kept.");
    }
    facts_["branch"] = answer_.at("branch");
    Link link = mirrors_.Open(*remote);
    if (!co_await FetchFor("repo:plan_push", link)) co_return error_;
    if (answer_.at("status") != "ready") co_return Answer();
    co_return co_await Deliver(link);
  }

 private:
  Task<ToolResult> Deliver(Link& link) {
    Json result = answer_;
    facts_["commit"] = result.at("commit");
    Pipe bundle;
    if (result.at("new_commits") != 0) bundle = MakePipe();
    auto pushing = link.Push(std::move(bundle.read), facts_["commit"], facts_["branch"]);
    if (bundle.write.get() >= 0) {
      if (!co_await Step("repo:bundle", std::move(bundle.write))) co_return error_;
    }
    const Pushed pushed = co_await pushing;
    result["status"] = pushed.accepted ? "pushed" : "rejected";
    if (!pushed.remote_message.empty()) result["remote_said"] = pushed.remote_message;
    if (!pushed.accepted) {
      result["next"] =
          "The remote refused your changes to `files`; `remote_said` has its reason. Your commits "
          "are kept. If the branch has moved, call repo_pull and push again. If it is protected or "
          "checked out there, push to another with `branch`.";
    } else if (!co_await Step("repo:record_push", Fd())) {
      result["next"] = "The push is done, but the checkout could not note it: " + error_.text;
    }
    co_return ToolResult::Value(Dump(result));
  }

  std::optional<Remote> Allow(const std::string& wanted) {
    try {
      if (auto remote = FindRemote(granted_, origin_, wanted)) return remote;
      error_ = ToolResult::Error(error_kind::kDenied,
                                 Quoted(wanted) + " is not a remote that the node allows. " +
                                     DescribeReach(granted_, origin_));
    } catch (...) {
      error_ = ToolResult::Error(error_kind::kInvalidArguments, CurrentFailure());
    }
    return std::nullopt;
  }

  Task<std::optional<Remote>> Survey() {
    if (!co_await Step("repo:survey", Fd())) co_return std::nullopt;
    tips_ = answer_.at("tips").get<std::vector<std::string>>();
    const std::string name = facts_["remote"], url = answer_.at("url");
    if (!origin_.empty() && name == kOrigin && answer_.at("root") == harness_) {
      co_return Allow(origin_);
    }
    co_return Allow(url.empty() ? name : url);
  }

  // Fetches from the remote, and has `step` apply the new commits inside the sandbox.
  Task<bool> FetchFor(const char* step, Link& link) {
    const bool needs_ref = facts_.contains("ref") && facts_["ref"].is_null();
    Fetched fetched = co_await link.Fetch(tips_, needs_ref);
    if (needs_ref) facts_["ref"] = fetched.default_branch;
    facts_["refs"] = fetched.refs;
    const bool done = co_await Step(step, std::move(fetched.bundle));
    facts_.erase("refs");
    co_return done;
  }

  // Runs one step inside the sandbox. It sets `answer_` on success, and `error_` otherwise.
  Task<bool> Step(const char* name, Fd descriptor) {
    std::vector<Fd> attached;
    if (descriptor.get() >= 0) attached.push_back(std::move(descriptor));
    const ToolResult result = co_await CallInWorker(*jail_, env_, granted_.git_timeout, name,
                                                    facts_, std::move(attached));
    if (result.ok()) {
      answer_ = ParseJson(result.text);
    } else {
      error_ = result;
    }
    co_return result.ok();
  }

  ToolResult Answer() const { return ToolResult::Value(Dump(answer_)); }

  Mirrors& mirrors_;
  kj::Own<jail::Jail> jail_;
  std::vector<std::string> env_;
  const std::string harness_;
  const Config& granted_;
  std::string origin_;
  const bool is_trial_;
  Json facts_;
  std::vector<std::string> tips_;
  Json answer_;
  ToolResult error_;
};

}  // namespace

Task<ToolResult> Perform(Action action, Mirrors& mirrors, Sandbox& sandbox, Variables variables,
                         const Json& arguments) {
  Exchange exchange(mirrors, sandbox, sandbox.jail(), variables, arguments);
  if (action == Action::kClone) co_return co_await exchange.Clone();
  if (action == Action::kPull) co_return co_await exchange.Pull();
  co_return co_await exchange.Push();
}

Task<void> CloneHarness(Mirrors& mirrors, Sandbox& sandbox, jail::Jail& jail) {
  const Spec& spec = sandbox.spec();
  Json arguments = {{"url", spec.harness_git.url}, {"path", kHarness}, {"ref", nullptr}};
  if (!spec.harness_git.ref.empty()) arguments["ref"] = spec.harness_git.ref;
  Exchange exchange(mirrors, sandbox, jail, Variables(), std::move(arguments));
  const ToolResult cloned = co_await exchange.Clone();
  if (!cloned.ok()) Fail(cloned.text);
}

}  // namespace splox::git
