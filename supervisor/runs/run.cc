#include "supervisor/runs/run.h"

#include <nlohmann/json.hpp>

#include "base/log.h"
#include "base/names.h"
#include "base/wording.h"
#include "rpc/run_event.h"
#include "rpc/wire.h"

namespace splox {
namespace {

constexpr size_t kMostLoggedBytes = 1 << 20;

}  // namespace

Run::Run(const Config& config, std::shared_ptr<Sandbox> sandbox, std::string id,
         std::unique_ptr<EventLog> events, std::shared_ptr<Run> parent)
    : config_(config),
      sandbox_(std::move(sandbox)),
      id_(std::move(id)),
      parent_(std::move(parent)),
      events_(std::move(events)),
      tool_host_(sandbox_->tool_host().Take()),
      token_(tool_host_ ? tool_host_->token() : RandomId(16)) {
  if (tool_host_) tool_host_->SendOutputTo([this](std::string_view text) { LogOutput(text); });
  SetTurn("{}");
}

void Run::SetTurn(std::string_view turn) {
  Json parsed = ParseJson(turn);
  if (!parsed.is_object()) Fail("a turn is a JSON object");
  parsed["run"] = id_;
  parsed["hook_timeout"] = config_.hook_timeout;
  turn_ = Dump(parsed);
}

std::string Run::Outgoing(std::string text) const {
  return ValidText(events_ ? secrets().Redact(std::move(text)) : text);
}

std::string Run::OutgoingJson(std::string json, JsonPlace place) const {
  if (!events_) return json;
  return secrets().RedactJson(std::move(json), place);
}

void Run::LeaveParent() {
  if (!parent_) return;
  for (Run* above = parent(); above != nullptr; above = above->parent()) {
    for (Approval* own : approvals_) above->approvals_.remove(own);
  }
  spawner = std::exchange(parent_, nullptr)->id();
}

void Run::AddTool(rpc::Tool::Reader tool, decltype(AddedTool::call) call) {
  if (ended()) Fail(*why_ended_);
  const std::string name = FromWire(tool.getName()), schema = FromWire(tool.getInputSchema());
  Tool added{.name = name, .schema = std::make_shared<const Json>(ParseJson(schema))};
  if (!added.schema->is_object()) Fail("the schema of " + Quoted(name) + " is not a JSON object");
  if (!added_tools_.emplace(name, AddedTool{std::move(added), std::move(call)}).second) {
    Fail("the run has a tool " + Quoted(name) + " already");
  }
}

void Run::SetTool(AddedTool tool) {
  AddedTool& place = added_tools_[tool.tool.name];
  place = std::move(tool);
}

const AddedTool* Run::FindAddedTool(const std::string& name) const {
  const auto found = added_tools_.find(name);
  return found == added_tools_.end() ? nullptr : &found->second;
}

void Run::End(const std::string& why, bool spares_loose_calls) {
  // The work that is being cancelled still uses the tool host, so it must not be released yet.
  is_lingering_ = false;
  why_ended_ = why;
  slept_ = sandbox_->state().asleep();
  tied_.cancel(why.c_str());
  if (!spares_loose_calls) loosely_tied_.cancel(why.c_str());
  inbox_.Close();
  sent_.Take();  // The store keeps them for the next run.
  loop = {};
  added_tools_.clear();
  is_lingering_ = spares_loose_calls && loose_calls_ > 0;
  if (!is_lingering_) Release();
}

void Run::Release() {
  is_lingering_ = false;
  tool_host_ = nullptr;
  services.clear();
}

void Run::LogOutput(std::string_view text) {
  if (ended() || logged_bytes_ >= kMostLoggedBytes) return;
  std::string shown = secrets().Redact(std::move(unlogged_.append(text)));
  const size_t safe = shown.size() - secrets().UnsafeEnd(shown, sandbox_->spec().secrets);
  unlogged_ = shown.substr(safe);
  shown.resize(safe);
  if (shown.empty()) return;
  logged_bytes_ += text.size() + 64;  // Each piece also costs a record.
  if (logged_bytes_ >= kMostLoggedBytes) shown += "\n[a run logs 1 MiB at most]\n";
  if (!events_) return log::Info("tool host of ", sandbox_->name(), ": ", shown);
  // This is also called from destructors, and a throw would stop the pipe from being emptied.
  try {
    events_->Append({rpc::EncodeEvent(rpc::EventType::kLog, {{"text", EncodeJsonString(shown)}})});
  } catch (...) {
    log::Error("cannot store the output of ", id_, ": ", CurrentFailure());
  }
}

}  // namespace splox
